"""Whether Claude Code has a way to reach a model."""

import re
from collections.abc import Mapping

from craftd.agents.claude.files import home_of, state_file

TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
# What, in its variables or files, stands for one.
LOGIN = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_)|claudeAiOauth|apiKeyHelper|primaryApiKey"
)


def has_login(env: Mapping[str, str]) -> bool:
    """As far as the sandbox can see, which leaves out a Mac's Keychain."""
    files = home_of(env) / ".credentials.json", home_of(env) / "settings.json", state_file(env)
    texts = (*env, *(path.read_text(errors="replace") for path in files if path.is_file()))
    return any(map(LOGIN.search, texts))
