"""Diagnostics, hover and quick fixes in Neovim and in code-server. `make test-editors` runs these."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.annotated import BRANCH, PIN, make_workspace
from tests.browser import BACKSPACE, ENTER, F1, Browser, find_chromium
from tests.harness import ROOT, eventually, write
from tests.lsp.test_fixes import DIFF, FIXED, diff_of, store

pytestmark = pytest.mark.slow
VSIX = ROOT / "editors/vscode/shapediag.vsix"

IN_NEOVIM = """
local function wait(condition) assert(vim.wait(120000, condition, 50), "it never happened") end
wait(function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 and vim.fn.exists(":ShapediagTrace") == 2 end)
vim.cmd("ShapediagTrace")
wait(function() return #vim.diagnostic.get(0) > 0 and #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
local seen = { diagnostics = {}, hints = {} }
for _, each in ipairs(vim.diagnostic.get(0)) do
  seen.diagnostics[each.code] = vim.api.nvim_buf_get_text(0, each.lnum, each.col, each.end_lnum, each.end_col, {})[1]
end
for _, each in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do table.insert(seen.hints, each.inlay_hint.label) end
vim.api.nvim_win_set_cursor(0, { tonumber(vim.env.HOVER_LINE), 8 })
vim.lsp.buf.hover()
wait(function() return vim.b.lsp_floating_preview ~= nil end)
seen.hover = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview), 0, -1, false)
io.stdout:write(vim.json.encode(seen))
vim.cmd("qall!")
"""

FIX_IN_NEOVIM = """
local function wait(condition) assert(vim.wait(120000, condition, 50), "it never happened") end
wait(function() return #vim.diagnostic.get(0) > 0 end)
vim.api.nvim_win_set_cursor(0, { tonumber(vim.env.FIX_LINE), 0 })
vim.lsp.buf.code_action({ apply = true })
wait(function() return vim.bo.modified end)
vim.cmd("wqall")
"""


def private_environment(folder):
    homes = {f"XDG_{name}_HOME": str(folder / name.lower()) for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    return os.environ | homes


def neovim(workdir, model, script, **env):
    if not shutil.which("nvim"):
        pytest.skip("there is no nvim on PATH")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = ["-u", ROOT / "editors/neovim/shapediag.lua", "-S", write(workdir / "drive.lua", script)]
    run = subprocess.run(
        ["nvim", "--headless", model, *options, "-c", "cquit"],
        env=private_environment(workdir) | {"PATH": path, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    return run


def test_neovim_takes_a_quick_fix_with_a_new_file(workdir):
    model = make_workspace(workdir / "project")
    store(workdir / "project", {"diff": DIFF + diff_of("src/patches.py", None, "x = 1\n")})

    neovim(workdir, model, FIX_IN_NEOVIM, FIX_LINE=str(PIN + 1))

    assert model.read_text(encoding="utf-8") == FIXED
    assert model.with_name("patches.py").read_text().strip() == "x = 1"


def test_neovim(workdir):
    model = make_workspace(workdir / "project", trace=False)

    run = neovim(workdir, model, IN_NEOVIM, HOVER_LINE=str(BRANCH + 1))

    seen = json.loads(run.stdout)
    assert seen["diagnostics"] == {
        "recompile": "seq > 4",
        "specialization": "torch.nn.functional.linear(wide, weight)",
    }
    assert ": [batch, 2*seq, 64]" in seen["hints"]
    assert "x.shape[1]: 5 or more  [0/0]" in seen["hover"]


@pytest.fixture
def code_server(workdir):
    """The address of a code-server that has the packaged extension."""
    command = ["code-server", "--user-data-dir", workdir / "user", "--extensions-dir", workdir / "extensions"]
    env = private_environment(workdir) | {"EXTENSIONS_GALLERY": "{}"}
    settings = {
        "telemetry.telemetryLevel": "off",
        "extensions.autoCheckUpdates": False,
        "workbench.startupEditor": "none",
        "workbench.secondarySideBar.defaultVisibility": "hidden",
        "remote.autoForwardPorts": False,
        "json.schemaDownload.enable": False,
        "chat.disableAIFeatures": True,
    }
    write(workdir / "user/User/settings.json", json.dumps(settings))
    subprocess.run([*command, "--install-extension", VSIX], env=env, check=True, capture_output=True)
    command += [
        "--bind-addr",
        "127.0.0.1:0",
        "--auth",
        "none",
        "--disable-telemetry",
        "--disable-update-check",
    ]
    log = workdir / "code-server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--disable-workspace-trust"],
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield eventually(lambda: re.search(r"listening on (http://127\S+)", log.read_text()))[1]
    finally:
        # The command is a shell script, which passes no signal on to the processes under it.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.skipif(
    not (shutil.which("code-server") and find_chromium() and VSIX.exists()),
    reason="it needs code-server, Chromium with its driver, and `make vsix`",
)
def test_code_server(workdir, code_server):
    make_workspace(workdir / "project", trace=False)
    (workdir / "project/.venv").symlink_to(sys.prefix)

    with Browser() as browser:

        def shown(selector, words):
            return eventually(lambda: any(words in text for text in browser.texts(selector)))

        def pick(typed, title=""):
            browser.press(F1)
            eventually(lambda: browser.texts(".quick-input-list .monaco-list-row"))
            browser.press(typed)
            shown(".quick-input-list .monaco-list-row.focused", title or typed)
            browser.press(ENTER)

        try:
            browser.open(f"{code_server}?folder={workdir / 'project'}")
            for name in ("src", "model.py"):
                shown(".explorer-item", name)
                browser.click(f'.explorer-folders-view .monaco-list-row[aria-label="{name}"]')
            shown(".view-line", "if seq > 4")
            eventually(lambda: browser.texts(".editor-actions .codicon-pulse"))
            pick("Trace Current File")
            shown(".codelens-decoration", "2 compiles")
            shown(".view-line", "hidden: [batch, 2*seq, 64]")
            eventually(lambda: len(browser.texts(".squiggly-warning")) == 2)
            pick(f"{BACKSPACE}:{BRANCH + 1}:9", f"line {BRANCH + 1}")
            pick("Show or Focus Hover")
            shown(".monaco-hover", "step recompiled because its graph holds only for 5 <= x.shape[1]")
            shown(".monaco-hover", "Accepted sizes")
            browser.screenshot(workdir / "hover.png")
            pick("Focus on Problems View")
            shown(".markers-panel", f"[Ln {PIN + 1}, Col 32]")
        finally:
            browser.screenshot(workdir / "last.png")
