"""A bare repository on disk, and the git commands that GitHub would run on it."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n stand-in\n -----END PGP SIGNATURE-----"


def environment(login="GitHub"):
    names = {"NAME": login, "EMAIL": f"{login}@users.noreply.github.com"}
    identity = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in names.items()}
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return {"PATH": os.environ["PATH"]} | isolated | identity


def git(folder, *args, by="GitHub", stdin=None):
    env = environment(by)
    done = subprocess.run(["git", *args], cwd=folder, env=env, input=stdin, capture_output=True)
    if done.returncode:
        raise GitFailed(f"git {' '.join(args)}: {done.stderr.decode()}")
    return done.stdout


class GitFailed(Exception):
    pass


class Bare:
    def __init__(self, path, default_branch):
        self.path, self._mergeable = path, {}
        self.signed = set()  # the commits that GitHub shows as verified
        git(path.parent, "init", "--bare", "--template=", "-b", default_branch, str(path))

    def git(self, *args):
        return git(self.path, *args).decode().strip()

    def heads(self):
        lines = self.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in lines.splitlines())

    def resolve(self, ref):
        with contextlib.suppress(GitFailed):
            return self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return None

    def commits(self, base, head):
        return self.git("rev-list", "--reverse", f"{base}..{head}").split()

    def blob(self, ref, path):
        return git(self.path, "cat-file", "blob", f"{ref}:{path}")

    @contextlib.contextmanager
    def checkout(self, start):
        """A scratch work tree whose commits land in this repository, on no branch."""
        with tempfile.TemporaryDirectory(dir=self.path.parent) as folder:
            git(folder, "init", "--template=")
            objects = Path(folder, ".git/objects")
            shutil.rmtree(objects)
            objects.symlink_to(self.path / "objects")
            if start:
                git(folder, "checkout", "--detach", start)
            yield Path(folder)

    def commit(self, parent, files, message, by):
        """Commit a folder's content, or {path: text, bytes, or None to delete}."""
        with self.checkout(parent) as folder:
            if isinstance(files, dict):
                for name, content in files.items():
                    _write(folder / name, content)
            else:
                skip = shutil.ignore_patterns(".git", "__pycache__")
                shutil.copytree(files, folder, symlinks=True, ignore=skip, dirs_exist_ok=True)
            git(folder, "add", "--all", *(["--force"] if isinstance(files, dict) else []))
            git(folder, "commit", "--allow-empty", "-m", message, by=by)
            return git(folder, "rev-parse", "HEAD").decode().strip()

    def commit_tree(self, tree, parents, message, author, sign):
        """As the API makes a commit. GitHub is the committer of one that it signs."""
        now = f"{int(time.time())} +0000"
        lines = [f"tree {tree}", *(f"parent {each}" for each in parents), f"author {author} {now}"]
        lines.append(f"committer {'GitHub <noreply@github.com>' if sign else author} {now}")
        lines += [SIGNATURE] * sign
        text = "\n".join([*lines, "", message.rstrip()]).encode()
        made = (
            git(self.path, "hash-object", "-wt", "commit", "--stdin", stdin=text).decode().strip()
        )
        self.signed |= {made} if sign else set()
        return made

    def merge(self, base, head, method, message, by):
        """The commit that merging would put on the base, or None if they conflict."""
        steps = {
            "merge": [("merge", "--no-ff", "-m", message, head)],
            "squash": [("merge", "--squash", head), ("commit", "--allow-empty", "-m", message)],
            "rebase": [("checkout", "--detach", head), ("rebase", "--force-rebase", base)],
        }[method]
        with self.checkout(base) as folder, contextlib.suppress(GitFailed):
            for step in steps:
                git(folder, *step, by=by)
            return git(folder, "rev-parse", "HEAD").decode().strip()
        return None

    def mergeable(self, base, head):
        if (base, head) not in self._mergeable:
            clean = not self.commits(head, base) or self.merge(base, head, "merge", "Try", "GitHub")
            self._mergeable[base, head] = bool(clean)
        return self._mergeable[base, head]

    def changes(self, base, head):
        """The files that differ since the merge base, as GitHub lists them."""
        fields = self.git("diff", "--name-status", "--no-renames", "-z", f"{base}...{head}")
        parts = fields.split("\0")
        return [self._change(base, head, *pair) for pair in zip(parts[::2], parts[1::2])]  # noqa: B905

    def _change(self, base, head, letter, name):
        diff = git(self.path, "diff", f"{base}...{head}", "--", name).decode(errors="replace")
        _, mark, rest = diff.partition("\n@@")
        added, removed = rest.count("\n+"), rest.count("\n-")
        return {
            "filename": name,
            "status": {"A": "added", "D": "removed"}.get(letter, "modified"),
            "additions": added,
            "deletions": removed,
            "changes": added + removed,
        } | ({"patch": (mark + rest).strip("\n")} if mark else {})


def _write(path, content):
    if content is None:
        path.unlink()
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(data)
    path.chmod(0o755 if data.startswith(b"#!") else 0o644)
