"""Patches as real tools write them and as people pass them on, --since, and writing a fix."""

import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from shapediag._api.diffs import diff_of
from shapediag._patch.applying import write_changes
from shapediag._patch.patches import changes_of
from shapediag._patch.revisions import changes_since, top_level
from shapediag_proto.diffs import unified
from shapediag_proto.errors import Error
from shapediag_proto.v1.job_pb2 import FileChange
from tests.harness import assert_refused, run_cli

OLD = """\
import torch


def mean(x):
    # größe
    rows = len(x)

    return x.sum(0) / rows


def other(x):
    return x


def last(x):
    return int(x.shape[0])

""".encode()
NEW = OLD.replace(b"len(x)", b"x.shape[0]").replace(b"int(x.shape[0])", b"x.shape[0]")


def output_of(*command, **options):
    run = subprocess.run(command, capture_output=True, **options)
    assert run.returncode == (command[0] == "diff"), run.stderr
    return run.stdout


def git(*arguments, **options):
    return output_of("git", "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments, **options)


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).unlink() if content is None else Path(name).write_bytes(content)


def commit(files):
    put(files)
    git("add", "-A")
    git("commit", "--allow-empty", "-qm", "Keep rows symbolic\n\n- one\n- two")


def git_diff(files, *options):
    """The files are then as they were."""
    put(files)
    git("add", "-A")
    patch = git("diff", "--cached", *options)
    git("reset", "-q", "--hard")
    return patch


def by_name(changes):
    return {os.path.relpath(each.path): each.after if each.HasField("after") else None for each in changes}


def read(patch):
    return by_name(changes_of(patch, "fix.diff", list(filter(None, (Path.cwd(), top_level(Path.cwd()))))))


@pytest.fixture
def repo(workdir, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    git("init", "-q")
    commit({"model.py": OLD})
    return workdir


@pytest.fixture
def patch(repo):
    return git_diff({"model.py": NEW})


FORMS = {
    "as it is": lambda patch: patch,
    "in Markdown": lambda patch: b"Try:\n\n- this\n\n```diff\n" + patch + b"```\n\n- it keeps\n+ more\n",
    "with CRLF": lambda patch: patch.replace(b"\n", b"\r\n"),
    "with CR": lambda patch: patch.replace(b"\n", b"\r"),
    "with a BOM": lambda patch: b"\xef\xbb\xbf" + patch,
    "from PowerShell": lambda patch: patch.decode().replace("\n", "\r\n").encode("utf-16"),
    "with blank lines stripped": lambda patch: patch.replace(b"\n \n", b"\n\n").replace(b"\n \n", b"\n\n"),
    "with its end trimmed": lambda patch: patch.rstrip(),
    "without git's header": lambda patch: patch[patch.index(b"--- a/") :],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_git_diff_is_read(patch, form):
    assert read(FORMS[form](patch)) == {"model.py": NEW}
    assert Path("model.py").read_bytes() == OLD


@pytest.mark.parametrize("option", ["-U0", "-U1", "-U99", "--no-prefix", "--stat -p", "--src-prefix=i/"])
def test_gits_options_make_no_difference(repo, option):
    new = b"import math\n" + NEW.replace(b"    return x\n", b"    x = x + 1\n    return x\n")
    assert read(git_diff({"model.py": new}, *option.split())) == {"model.py": new}


@pytest.mark.parametrize(("old", "new"), [("model.py.orig", "model.py"), ("model.py", "fixed.py")])
def test_diff_u_of_two_names_changes_the_program_and_renames_nothing(workdir, old, new):
    put({old: OLD, new: NEW})
    patch = output_of("diff", "-u", old, new)
    put({"model.py": OLD})

    assert b"\t20" in patch
    assert read(patch) == {"model.py": NEW}


def test_diff_of_two_trees(workdir):
    old = {"pkg/model.py": OLD, "gone.py": b"x = 1\n", "pkg/__init__.py": b""}
    new = {"pkg/model.py": NEW, "pkg/helper.py": b"y = 2\n", "pkg/__init__.py": b"z = 3\n"}
    put({f"old/{name}": each for name, each in old.items()} | {f"new/{n}": each for n, each in new.items()})
    patch = output_of("diff", "-ruN", "old", "new")
    os.chdir("old")

    assert read(patch) == new | {"gone.py": None}


def test_a_mailed_series_may_change_a_file_that_it_made(repo):
    commit({"model.py": NEW, "helper.py": b"a = 1\n"})
    commit({"helper.py": None, "moved.py": b"a = 1\n"})
    commit({"moved.py": b"a = 2\n"})
    mail = git("format-patch", "--stdout", "HEAD~3")
    git("reset", "-q", "--hard", "HEAD~3")

    assert read(mail) == {"model.py": NEW, "moved.py": b"a = 2\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"pkg/__init__.py": b"", "pkg/new.py": b"x = 1\n"},
        {"model.py": None},
        {"model.py": b""},
        {"model.py": None, "pkg/renamed.py": OLD},
        {"model.py": None, "renamed.py": NEW},
        {"copied.py": OLD + b"x = 1\n", "model.py": NEW},
        {"model.py": NEW, "model_v1.py": OLD},
        {"model.py": NEW, "model_v1.py": OLD.replace(b"len(x)", b"x.size(0)")},
        {"model.py": None, "one.py": OLD, "two.py": NEW},
    ],
)
def test_files_are_made_deleted_renamed_and_copied(repo, files):
    assert read(git_diff(files, "-C")) == files


def test_two_files_may_trade_names(repo):
    other = b"".join(b"a%d = %d\n" % (each, each) for each in range(80))
    commit({"model.py": OLD * 4, "other.py": other})
    files = {"model.py": other, "other.py": OLD * 4}
    patch = git_diff(files, "-B", "-M")

    assert (patch.count(b"rename from"), read(patch)) == (2, files)


def test_in_a_series_a_copy_is_of_the_file_as_the_commit_before_left_it(repo):
    commit({"model.py": NEW})
    commit(files := {"model.py": NEW + b"x = 1\n", "model_v1.py": NEW})
    mail = git("format-patch", "-C", "--stdout", "HEAD~2")
    git("reset", "-q", "--hard", "HEAD~2")

    assert (b"copy from" in mail, read(mail)) == (True, files)


@pytest.mark.parametrize("has_repository", [True, False])
def test_git_applies_a_fix_to_a_file_above_the_working_directory(repo, has_repository):
    commit({"src/my model.py": OLD, "src/scripts/train.py": OLD})
    if not has_repository:
        shutil.rmtree(".git")
    os.chdir("src/scripts")
    files = {"../my model.py": NEW, "train.py": NEW, "helper.py": b"x = 1\n"}
    changes = [
        FileChange(path=os.path.abspath(name), before=OLD if os.path.exists(name) else None, after=content)
        for name, content in files.items()
    ]

    diff = diff_of(changes)

    assert (diff.folder, diff_of(changes[1:]).folder) == (
        repo if has_repository else repo / "src",
        Path.cwd(),
    )
    assert not has_repository or read(diff.content) == files
    git("apply", input=diff.content, cwd=diff.folder)
    assert {name: Path(name).read_bytes() for name in files} == files


@pytest.mark.parametrize("name", ["my model.py", "my projéct/模型.py", 'a/"b".py', "b/tab\t.py"])
def test_odd_names(repo, name):
    commit({name: OLD})
    own = unified(FileChange(before=OLD, after=NEW), name)

    assert read(git_diff({name: NEW})) == read(own) == {name: NEW}
    git("apply", "--check", input=own)
    if shutil.which("patch"):
        output_of("patch", "-p1", "--batch", input=own)
        assert Path(name).read_bytes() == NEW


SAVED = {
    "CRLF": lambda content: content.replace(b"\n", b"\r\n"),
    "BOM": lambda content: b"\xef\xbb\xbf" + content,
    "latin-1": lambda content: content.decode().encode("latin-1"),
    "no final newline": lambda content: content.rstrip(),
    "form feed and lone CR": lambda content: content.replace(b"# gr", b"# \f\r# gr"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_stays_in_the_form_that_it_was_saved_in(repo, form):
    old, new = SAVED[form](OLD), SAVED[form](NEW)
    commit({"model.py": old})

    assert read(git_diff({"model.py": new})) == {"model.py": new}


@pytest.mark.parametrize("form", ["CRLF", "BOM"])
def test_a_patch_from_another_checkout_fits(patch, form):
    put({"model.py": SAVED[form](OLD)})

    assert read(patch) == {"model.py": SAVED[form](NEW)}


def test_moved_hunks_move_together_past_a_twin(workdir):
    twin = b"a\nb\nc\nd\ne\nf\ng\n"
    old = b"first\n" + b"#\n" * 8 + twin + twin
    new = b"second\n" + b"#\n" * 8 + twin + twin.replace(b"d", b"D")
    put({"model.py": b"# moved\n" * 7 + old})

    patch = unified(FileChange(before=old, after=new), "model.py")

    assert read(patch) == {"model.py": b"# moved\n" * 7 + new}


def test_in_a_subfolder_gits_paths_are_from_the_top_and_others_from_here(repo):
    commit({"sub/model.py": OLD, "sub/only.py": OLD})
    top = git_diff({"model.py": NEW, "helper.py": b"x = 1\n"})
    own = git_diff({"sub/model.py": NEW})
    relative = git_diff({"sub/only.py": NEW, "sub/helper.py": b"x = 1\n"}, "--relative=sub")
    os.chdir("sub")

    assert read(top) == {"../model.py": NEW, "../helper.py": b"x = 1\n"}
    assert read(own) == read(unified(FileChange(before=OLD, after=NEW), "model.py")) == {"model.py": NEW}
    assert read(relative) == {"only.py": NEW, "helper.py": b"x = 1\n"}


def test_what_is_written_is_read_back_and_git_agrees(repo):
    generator = random.Random(13)
    words = [
        b"",
        b"",
        b"pass",
        b"    x = 1",
        b"\ty = 2 ",
        b"-- a",
        b"++ b",
        b"@@ -1 +1 @@",
        b"\\ c",
        b"# \xe9\f",
    ]
    changes = {}
    for number in range(400):
        ending = generator.choice([b"\n", b"\r\n"])
        old = [b"# top", *generator.choices(words, k=generator.randrange(1, 30))]
        new = list(old)
        for _ in range(generator.randint(1, 4)):
            at = generator.randint(0, len(new))
            new[at : at + generator.randrange(3)] = generator.choices(words, k=generator.randrange(3))
        before, after = (ending.join(each) + ending * (generator.random() < 0.8) for each in (old, new))
        change = generator.choices(
            [FileChange(before=before, after=after), FileChange(before=before), FileChange(after=b"x\n" * 3)],
            weights=[8, 1, 1],
        )[0]
        if change.before != change.after:
            changes[f"m{number}.py"] = change
    put({name: each.before for name, each in changes.items() if each.HasField("before")})
    patch = b"".join(unified(each, name) for name, each in changes.items())
    wanted = {name: each.after if each.HasField("after") else None for name, each in changes.items()}

    assert read(patch) == wanted
    git("apply", "--whitespace=nowarn", input=patch)
    assert {name: Path(name).read_bytes() if Path(name).exists() else None for name in changes} == wanted


BROKEN = {
    "empty": (lambda patch: b"", "holds no unified diff"),
    "source": (lambda patch: NEW, "holds no unified diff"),
    "noise": (lambda patch: random.Random(0).randbytes(999), "unified diff"),
    "cut UTF-16": (lambda patch: patch.decode().encode("utf-16")[:-1], "unified diff"),
    "cut short": (lambda patch: patch[: patch.index(b"+    rows")], "well-formed|does not apply"),
    "counts too high": (lambda patch: patch.replace(b"-3,7 +3,7", b"-3,9 +3,9"), "well-formed"),
    "counts too low": (lambda patch: patch.replace(b"-13,5 +13,5", b"-13,2 +13,2"), "line 18 is beyond"),
    "no counts": (lambda patch: patch.replace(b"@@ -13,5 +13,5 @@", b"@@"), "a hunk must begin like"),
    "stale": (lambda patch: patch.replace(b"-    rows =", b"-    n ="), "hunk 1 of model.py, near line 3"),
    "missing": (lambda patch: patch.replace(b"model.py", b"absent.py"), "there is no file absent.py"),
    "only a header": (lambda patch: patch[: patch.index(b"@@")], "changes nothing"),
    "existing": (lambda patch: unified(FileChange(after=NEW), "model.py"), "exists already"),
    "a folder": (lambda patch: unified(FileChange(after=NEW), ".git"), "not a regular file"),
    "partly deleted": (lambda patch: unified(FileChange(before=OLD[:13]), "model.py"), "other lines too"),
    "binary": (lambda patch: git_diff({"weights.pt": b"\0\1"}), "weights.pt, which is binary"),
    "binary data": (lambda patch: git_diff({"weights.pt": b"\0\1"}, "--binary"), "binary"),
    "link": (lambda patch: os.symlink("model.py", "link.py") or git_diff({}), "or a link"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_bad_patch_is_refused_in_one_line(patch, fault):
    spoil, words = BROKEN[fault]

    with pytest.raises(Error, match=words) as caught:
        read(spoil(patch))

    assert str(caught.value).isprintable()


@pytest.mark.parametrize("new", [NEW, b"import math\n" + OLD, OLD + b"print(1)\n"])
def test_a_patch_is_not_applied_twice(repo, new):
    patch = git_diff({"model.py": new})
    put({"model.py": new})

    with pytest.raises(Error, match="applied already"):
        read(patch)


def test_an_applied_patch_does_not_move_on_to_a_twin(repo):
    commit({"model.py": OLD * 3})
    patch = git_diff({"model.py": NEW + OLD * 2})
    put({"model.py": NEW + OLD * 2})

    with pytest.raises(Error, match="applied already"):
        read(patch)


def test_the_command_refuses_before_it_runs_anything(patch):
    put({"fix.diff": patch, "model.py": NEW})

    assert_refused(run_cli("verify", "model.py", "--patch", "fix.diff"), "fix.diff", "applied already")
    assert_refused(run_cli("verify", "model.py", "--since", "nowhere"), "--since 'nowhere'")


def test_since_takes_commits_staged_and_unstaged_edits_and_newly_imported_files(repo):
    commit({"gone.py": b"x = 1\n", "sub/my é.py": b"y = 1\n", "run.sh": b"true\n"})
    commit({"gone.py": None})
    put({"staged.py": b""})
    git("add", "staged.py")
    new = b"from sub import (\n    helper,\n)\n" + NEW
    put({"model.py": new, "sub/my é.py": b"y = 2\n", "sub/helper.py": b"z = 1\n"})
    put({"repro.py": b"import model\n", "venv/site-packages/helper.py": b""})
    os.chmod("run.sh", 0o755)

    changes = changes_since("HEAD~1", repo / "sub")

    assert by_name(changes) == {
        "gone.py": None,
        "model.py": new,
        "staged.py": b"",
        "sub/my é.py": b"y = 2\n",
        "sub/helper.py": b"z = 1\n",
    }
    assert {each.before for each in changes if each.HasField("before")} == {b"x = 1\n", OLD, b"y = 1\n"}


def test_since_gives_the_old_file_as_it_would_be_checked_out(repo):
    git("config", "core.autocrlf", "true")
    put({"model.py": SAVED["CRLF"](NEW)})

    assert [each.before for each in changes_since("HEAD", repo)] == [SAVED["CRLF"](OLD)]


def commit_all(*folders):
    for folder in folders:
        git("init", "-q", cwd=folder)
        git("add", "-A", cwd=folder)
        git("commit", "--allow-empty", "-qm", "Change it", cwd=folder)


def old_contents(changes):
    return {os.path.relpath(each.path): each.before if each.HasField("before") else None for each in changes}


def test_since_takes_what_changed_in_submodules(repo):
    ignored = b'[submodule "deep"]\n\tpath = deep\n\turl = ./deep\n\tignore = all\n'
    put({"vendor/layers.py": OLD, "vendor/.gitmodules": ignored, "vendor/deep/ops.py": OLD})
    put({"dirty/ops.py": OLD, "same/ops.py": OLD})
    commit_all("vendor/deep", "vendor", "dirty", "same", ".")
    put({"vendor/layers.py": NEW, "added/ops.py": NEW})
    commit_all("vendor", "added", ".")
    put({"vendor/deep/ops.py": NEW, "dirty/ops.py": b"import helper\n", "dirty/helper.py": b""})

    assert old_contents(changes_since("HEAD~1", repo)) == {
        "added/ops.py": None,
        "dirty/helper.py": None,
        "dirty/ops.py": OLD,
        "vendor/deep/ops.py": OLD,
        "vendor/layers.py": OLD,
    }


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ln -sf vendor/layers.py link.py", "symbolic link .*link.py has changed"),
        ("rm link.py", "symbolic link .*link.py has changed"),
        ("ln -sf vendor/layers.py model.py", "symbolic link .*model.py has changed"),
        ("rm -rf vendor", "submodule .*vendor was removed"),
        (f"rm -rf vendor/.git && git update-index --cacheinfo 160000,{'1' * 40},vendor", "not checked out"),
        (
            "cd vendor && rm -rf .git && git init && git -c user.name=a -c user.email=a commit --allow-empty -m a",
            "submodule .*vendor lacks its old commit",
        ),
    ],
)
def test_since_names_a_change_that_it_cannot_undo(repo, command, cause):
    put({"vendor/layers.py": OLD})
    os.symlink("model.py", "link.py")
    commit_all("vendor", ".")
    put({"model.py": NEW})
    assert old_contents(changes_since("HEAD", repo)) == {"model.py": OLD}
    output_of("sh", "-c", command)

    with pytest.raises(Error, match=cause):
        changes_since("HEAD", repo)


USES_SUBMODULE = b"""\
import torch
from vendor.layers import layer

f = torch.compile(lambda x: layer(x) * 2, backend="eager", dynamic=True)
print(f(torch.randn(5, 4)), f(torch.randn(7, 4)))
"""


@pytest.mark.slow
def test_verify_sees_that_a_submodule_computes_something_else(repo):
    put({"main.py": USES_SUBMODULE, "vendor/layers.py": b"def layer(x):\n    return x.sin()\n"})
    commit_all("vendor", ".")
    put({"vendor/layers.py": b"def layer(x):\n    return x.cos()\n"})
    commit_all("vendor")

    run = run_cli("verify", "main.py", "--since", "HEAD")

    assert (run.returncode, run.stdout.partition(":")[0]) == (1, "differs")


@pytest.mark.parametrize("revision", ["nowhere", "", "HEAD~9", "--all", "^HEAD", "HEAD..HEAD", "model.py"])
def test_a_bad_revision_is_named(repo, revision):
    with pytest.raises(Error, match="names no commit"):
        changes_since(revision, repo)


def test_since_needs_a_change_and_a_repository(repo):
    with pytest.raises(Error, match="nothing that git tracks has changed since HEAD"):
        changes_since("HEAD", repo)
    shutil.rmtree(".git")
    with pytest.raises(Error, match="needs a git repository"):
        changes_since("HEAD", repo)


def tree():
    return {str(each): each.read_bytes() for each in Path().rglob("*") if each.is_file()}


def test_writing_keeps_modes_and_links_and_leaves_nothing_else(workdir):
    put({"real/model.py": OLD, "gone.py": OLD})
    os.chmod("real/model.py", 0o750)
    os.symlink("real/model.py", "model.py")
    long = "n" * 250 + ".py"

    write_changes(
        [
            FileChange(path="model.py", before=OLD, after=NEW),
            FileChange(path=long, after=b"x = 1\n"),
            FileChange(path="gone.py", before=OLD),
        ]
    )

    assert tree() == {"model.py": NEW, "real/model.py": NEW, long: b"x = 1\n"}
    assert os.path.islink("model.py") and stat.S_IMODE(os.stat("model.py").st_mode) == 0o750


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ([FileChange(path="other.py", before=NEW, after=OLD)], "has changed since"),
        ([FileChange(path="other.py", after=NEW)], "has changed since"),
        ([FileChange(path="absent.py", before=OLD, after=NEW)], "has changed since"),
        ([FileChange(path="absent/new.py", after=NEW)], "cannot apply the fix"),
        # The second deletion fails when the files before it have been replaced.
        ([FileChange(path="other.py", before=OLD)] * 2, "cannot apply the fix"),
    ],
)
def test_writing_is_of_every_file_or_none(workdir, last, words):
    put(files := {"model.py": OLD, "other.py": OLD})
    first = [FileChange(path="model.py", before=OLD, after=NEW), FileChange(path="new.py", after=NEW)]

    with pytest.raises(Error, match=words):
        write_changes([*first, *last])

    assert tree() == files


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(workdir):
    put({"model.py": OLD})
    os.chmod("model.py", 0o444)

    with pytest.raises(Error, match="read-only"):
        write_changes([FileChange(path="model.py", before=OLD, after=NEW)])
