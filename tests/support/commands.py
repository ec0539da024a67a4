"""Run `smearkit` in this process."""

import json

from click.testing import CliRunner

from toolkit.cli import smearkit as command


def smearkit(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def succeeds(*arguments):
    result = smearkit(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def json_of(*arguments):
    return json.loads(succeeds(*arguments, "--json"))


def refusal(*arguments):
    """The line that explains an exit with status 2."""
    result = smearkit(*arguments)
    assert result.exit_code == 2, result.output
    return result.stderr.splitlines()[-1]
