"""The scripts run on the project's Python, which has none of Tenet's packages."""

import shutil
import subprocess
import sys

from tenet.languages import LANGUAGES
from tenet.text import resource

FOLDER = resource("eval")


def test_the_scripts_need_only_the_standard_library_and_each_other(tmp_path):
    scripts = [path.relative_to(FOLDER) for path in FOLDER.glob("**/sandbox/*.py")]
    for script in scripts:
        (tmp_path / "copy_of_eval" / script.parent).mkdir(parents=True, exist_ok=True)
        shutil.copy(FOLDER / script, tmp_path / "copy_of_eval" / script)
    modules = (".".join(["copy_of_eval", *script.with_suffix("").parts]) for script in scripts)

    subprocess.run(
        [sys.executable, "-ESB", "-c", f"import {', '.join(modules)}"], cwd=tmp_path, check=True
    )


def test_each_coverage_script_needs_only_its_own_folder(tmp_path):
    scripts = [language.coverage_script for language in LANGUAGES if language.coverage_script]

    assert scripts
    for number, script in enumerate(scripts):
        shutil.copytree(script.parent, tmp_path / f"language{number}")
        command = [sys.executable, "-ESB", "-c", f"import language{number}.{script.stem}"]
        subprocess.run(command, cwd=tmp_path, check=True)
