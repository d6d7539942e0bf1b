"""One rule keeps every connection's secrets from agents."""

import pytest

from craftd.config.secrets import write_secrets
from craftd.config.user import CONNECTIONS
from craftd.core.errors import CraftError
from craftd.engine.profile import Profile

TABLES = {
    "telegram": ("[telegram]", ["TELEGRAM_BOT_TOKEN"]),
    "discord": ('[discord]\ntoken = "BOT"', ["BOT"]),
    "github": ("[github]", ["GITHUB_TOKEN"]),
    "push": ('[push.ntfy]\ntoken = "NTFY"\n[push.slack]', ["NTFY_URL", "NTFY", "SLACK_WEBHOOK_URL"]),
    "webhooks": (
        '[webhooks.routes.a]\ntoken = "A"\ntask = "DEPLOY"\n[webhooks.routes.b]\nsignature = "B"',
        ["A", "B"],
    ),
}


@pytest.mark.parametrize("connection", CONNECTIONS)
def test_a_connections_secret_is_refused_under_any_name_and_no_other_is(tmp_path, connection):
    table, names = TABLES[connection]
    (tmp_path / "config.toml").write_text(table)
    write_secrets(tmp_path, {name: f"<value of {name}>\n" for name in (*names, "DEPLOY")})
    profile = Profile(tmp_path)
    profile.require_fit_for_agents({"DEPLOY": "<value of DEPLOY>\n"})
    for name in names:
        with pytest.raises(CraftError, match=rf"OTHER holds a secret of the \[{connection}\]"):
            profile.require_fit_for_agents({"OTHER": f"Bearer <value of {name}>"})
