import pytest

from craftd.config.user import load_settings
from craftd.core.settings import Agent, Settings
from craftd.core.window import Window
from tests.config.loading import only

CONFIG = """
agent = ["script", "claude"]
max_agents = 1
daily_budget = "2M"
sandbox = false
window = "22:00-07:00"
retry_delay = "50ms"
min_free_space = "2GB"

[agents.script]
driver = "command"
command = "sh 'my agent.sh'"
env = { LANG = "C.UTF-8" }

[agents.claude]
model = "opus"
"""


def test_a_missing_file_gives_the_defaults(tmp_path):
    assert load_settings(tmp_path / "config.toml") == (Settings(), [])


def test_every_setting(tmp_path):
    (tmp_path / "config.toml").write_text(CONFIG)
    script = Agent(name="script", driver="command", command=("sh", "my agent.sh"), env={"LANG": "C.UTF-8"})
    expected = Settings(
        agent=("script", "claude"),
        agents={"script": script, "claude": Agent(name="claude", driver="claude", model="opus")},
        max_agents=1,
        daily_budget=2_000_000,
        sandbox=False,
        window=Window(22 * 60, 7 * 60),
        retry_delay=0.05,
        min_free_space=2 * 10**9,
    )
    assert load_settings(tmp_path / "config.toml") == (expected, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nsandbx = false", "2: error: `sandbx` is not a key. Did you mean `sandbox`?"),
        ("max_agents = 0", "1: error: max_agents"),
        ('agent = "nobody"', "no agent `nobody`"),
        ('\n[agents.a]\ndriver = "command"', "2: error: Agent `a` has no `command`"),
        ('[agents.a]\ndriver = "psychic"', "2: error: driver:"),
        ('[agents.a]\nmodel = "m"', "has no `driver`"),
        ("[agents.claude]\nsandbox = false", "2: error: `sandbox` is under [agents.claude]"),
        ('agents = "claude"', "`agents` must be a table"),
        ("sandbox = False", "not valid TOML"),
    ],
)
def test_a_mistake_is_located_and_leaves_the_safe_default(tmp_path, text, words):
    (tmp_path / "config.toml").write_text(text)
    settings, problems = load_settings(tmp_path / "config.toml")
    assert words in only(problems)
    assert settings.sandbox
