"""What `tenet speed` makes of its argument, and of the folder that it was typed in."""

from tenet.config.load import Loaded
from tenet.errors import ConfigError
from tenet.records import Request
from tenet.run.speed.agent import agent_name, speed_agent

from .context import Local


def speed_request(target: str) -> Request:
    if not (target := target.strip()):
        raise ConfigError('Say what to make faster, as in: tenet speed "python bench.py"')
    return Request(agent=agent_name(target), speed_target=target)


def command_agent(local: Local, request: Request) -> Loaded:
    return speed_agent(
        request.agent,
        local.files.defaults,
        dict.fromkeys(["command", "target"], request.speed_target),
    )
