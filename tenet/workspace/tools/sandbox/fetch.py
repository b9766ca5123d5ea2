"""Installs one tool as SCRATCH/fetched/NAME-VERSION, to be moved to the store.

It runs on Tenet's own Python, in a sandbox that holds nothing of a repository.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(sys.argv[0]).parent))  # where the sandbox has rattler

from rattler import Gateway, RepoDataRecord, Subdir, Version, VirtualPackage, install, solve


@dataclass(frozen=True)
class FetchJob:
    name: str
    specifier: str
    packages: list[str]
    usual: str
    store: str
    scratch: str
    uv: str

    def target(self, version: object) -> Path:
        (folder := Path(self.scratch, "fetched", f"{self.name}-{version}")).mkdir(parents=True)
        return folder


async def from_conda(job: FetchJob) -> None:
    records = await choose_packages(job)
    main = next(each for each in records if each.name.normalized == job.packages[0])
    target = job.target(main.version)
    if (final := Path(job.store, target.name)).exists():
        return
    cache = Path(job.scratch, "packages")
    await install(records, target, cache, show_progress=False, alternative_target_prefix=final)
    link_programs(job, target, own_programs(job, target))
    shutil.rmtree(target / "conda-meta")  # it records the mirror's address, with any password


async def choose_packages(job: FetchJob) -> list[RepoDataRecord]:
    channels, gateway = [os.environ["CHANNEL"]], Gateway(Path(job.scratch, "index"))
    first, *others = job.packages
    specifier = re.sub(r"==(?=[\d.]+\*)", "", job.specifier)  # conda writes ==3.* as 3.*
    wanted = f"{first} {specifier}"
    found = await gateway.query(channels, [Subdir.current(), "noarch"], [wanted], recursive=False)
    versions = {each.version for records in found for each in records}
    if not (releases := [v for v in versions if str(v).replace(".", "").isdigit()] or [*versions]):
        raise LookupError(f"conda-forge has no such version of {first} for {Subdir.current()}.")
    specs = [f"{first} ({specifier}),<={newest_wanted(releases, job.usual)}", *others]
    return await solve(channels, specs, gateway, virtual_packages=VirtualPackage.detect())


def newest_wanted(versions: Sequence[Version], usual: str) -> Version:
    """The last release of the series that is nearest to the usual one."""
    if not usual:
        return max(versions)
    if older := [each for each in versions if each < Version(usual).bump_last()]:
        return max(older)
    series = min(versions).with_segments(0, Version(usual).segment_count)
    return max(each for each in versions if each.starts_with(series))


def own_programs(job: FetchJob, target: Path) -> list[str]:
    """Not those of dependencies: PostGIS brings a Python, which must not hide the project's."""
    records = [json.loads(path.read_text()) for path in target.glob("conda-meta/*.json")]
    files = [name for each in records if each["name"] in job.packages for name in each["files"]]
    return [name for name in files if Path(name).parent.name == "bin" and name.count("/") == 1]


def link_programs(job: FetchJob, target: Path, programs: list[str]) -> None:
    (target / "programs").mkdir()
    for path in set(programs):
        (target / "programs" / Path(path).name).symlink_to(Path(job.store, target.name, path))


def from_uv(job: FetchJob) -> bool:
    """uv's builds of Python, for a machine that reaches them or their mirror but no conda-forge."""
    folder = Path(job.scratch, "pythons")
    command = [job.uv, "python", "install", "--no-bin", "--install-dir", str(folder), job.specifier]
    if subprocess.run(command, capture_output=True).returncode:
        return False
    build = next(path for path in folder.glob("cpython-*") if not path.is_symlink())
    target = build.rename(job.target(build.name.split("-")[1]))
    link_programs(job, target, [f"bin/{path.name}" for path in target.glob("bin/*")])
    return True


def main(job: FetchJob) -> None:
    try:
        asyncio.run(from_conda(job))
    except Exception as error:  # rattler's errors have no common class
        shutil.rmtree(Path(job.scratch, "fetched"), ignore_errors=True)
        if not (job.name == "python" and from_uv(job)):
            sys.exit(str(error))


if __name__ == "__main__":
    main(FetchJob(**json.loads(sys.argv[1])))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
