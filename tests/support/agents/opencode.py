import json
import platform
import sys

from tests.support.basics import own, write

CAN = {"guard_all", "follow", "exact_tokens", "live_tokens", "reset_time", "effort", "mcp"}
MODEL = "scripted/large"
SETTINGS = ".config/opencode/opencode.json"
# The usual entry point needs an install script, which may download. It only links to this file.
PROGRAM = f"../opencode-{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}/bin/opencode"


def table(model, home):
    models = {name: {"variants": {"low": {"reasoningEffort": "low"}}} for name in ("small", "large", "gpt-5")}
    options = {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}
    settings = {
        "model": "scripted/small",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": provider},
    }
    write(home, {SETTINGS: json.dumps(settings)})
    env = {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER": "1",
        "npm_config_offline": "true",
    }
    return {"driver": "acp", "command": [str(own(PROGRAM))], "env": env}


def add_mcp_server(home, name, command):
    settings = json.loads((home / SETTINGS).read_text())
    settings.setdefault("mcp", {})[name] = {"type": "local", "command": command}
    write(home, {SETTINGS: json.dumps(settings)})
