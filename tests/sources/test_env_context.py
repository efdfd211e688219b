"""A spec may name a `.env` file as context, and its credentials are then neither sent nor printed."""

from pathlib import Path

import pytest

from council_flow.secrets import find_secrets
from tests.runner.councils import write_spec
from tests.spec.conftest import write

HEX = "9f86d081884c7d659a2feaa0c55ad015"
CREDENTIALS = {
    "DB_PASS": "s3cr3tXq55",
    "export MYSQL_PWD": "84629173",
    "DB_PASSWORD": "correcthorsebattery",
    "DB_PASSWORD_PROD": "a1b(Xq9,zz;8",
    "SMTP_PASSWORD": '"four words and 42"',
    "SECRET_KEY_BASE": HEX,
    "GITHUB_TOKEN_PROD": HEX[::-1],
    "SECRET_KEY": "django-insecure-k2(9x@!m4v&z8q#r1",
    "APP_KEY": "base64:q1W2e3R4t5Y6u7I8o9P0a1S2d3F4g5H6j7K8l9Z0x1C=",
    "AWS_SECRET_ACCESS_KEY": "/Jalr1UtnFEMI/K7MDENG/bPxRfiCYzq8Lm2Vb4c",
}
ENV = "PORT=8080\n" + "".join(f"{name}={value}\n" for name, value in CREDENTIALS.items())
SHARED = {"context": [".env"]}
PRIVATE = {"personas": {"a": {"model": "a", "context": [".env"]}}}


def leaked(text):
    return [name for name, value in CREDENTIALS.items() if value[-7:-1] in text]


@pytest.mark.parametrize("keys", [SHARED, PRIVATE])
def test_each_credential_stops_the_run_or_is_redacted(council, server, keys):
    write({".env": ENV})
    spec = write_spec("a", ["one"], **keys)
    refused = council("run", spec, "Why?", "-y")
    assert (refused.exit_code, server.requests, ".env:2:9 (password)" in refused.stderr) == (2, [], True)
    assert council("run", spec, "Why?", "-y", "--redact").exit_code == 0
    sent = "".join(str(request.body) for request in server.requests)
    assert ("PORT=8080" in sent, leaked(sent)) == (True, [])


@pytest.mark.parametrize("keys", [SHARED, PRIVATE])
def test_a_dry_run_and_a_diff_print_no_credential(council, keys):
    write({".env": ENV, "old.yaml": "version: 1\nextends: quick\n"})
    spec = write_spec("a", ["one"], **keys)
    dry_run = ("run", spec, "Why?", "--dry-run")
    for command in (dry_run, ("diff", "old.yaml", spec), ("diff", "old.yaml", spec, "--json")):
        printed = council(*command).output
        assert (".env" in printed, leaked(printed)) == (True, [])
    assert leaked(council(*dry_run, "--allow-secrets").stdout) == list(CREDENTIALS)


@pytest.mark.parametrize(
    "line",
    [
        "POSTGRES_PASSWORD=postgres",
        "DB_PASS=${DB_PASS:-unset}",
        "DB_PASS=$(cat /run/secrets/db)",
        "DB_PASSWORD=your-password-here",
        "    DB_PASS=settings.database_login,",
        "PASSWORD_HASHER=argon2id-v19",
        "PROXY_BYPASS=10.0.0.0/8",
        "TLS_KEY=/etc/ssl/private/server2024.pem",
        "SORT_KEY=created_at_then_customer_id2",
        f"CACHE_KEY={HEX}",
        f"STRIPE_PUBLISHABLE_KEY={HEX}",
    ],
)
def test_a_setting_that_holds_no_credential_stops_nothing(line):
    assert find_secrets(line) == []


@pytest.mark.parametrize(
    ("line", "is_credential"),
    [
        ("Server=db;Uid=sa;Pwd=Xq55made-up;", True),
        ("<password>Xq55made-up</password>", True),
        ('{"auths": {"registry": {"auth": "Xq55bWFkZTp1cC1sb2dpbg=="}}}', True),
        ("    client-key-data: Xq55" + "bWFkZS11cA" * 6, True),
        ("Server=db;Uid=sa;Pwd=${Xq55_PASSWORD};", False),
        ("USER=ann;PWD=/home/Xq55/project", False),
        ("<password>${env.Xq55}</password>", False),
        ('{"auth": "requiredForEveryRoute", "id": "Xq55"}', False),
    ],
)
def test_the_logins_in_other_tools_settings_are_masked(council, line, is_credential):
    Path("settings.txt").write_text(line + "\n")
    done = council("run", "quick", "Is this right?", "--context-file", "settings.txt", "--dry-run")
    assert (done.exit_code, "Xq55" in done.stdout) == (0, not is_credential)
