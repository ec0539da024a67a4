"""Write docs/commands.md from the commands themselves: `python -m toolkit.command_reference`."""

from pathlib import Path

import click

from toolkit.cli import COMMANDS, smearkit

PAGE = Path(__file__).parents[1] / "docs/commands.md"
_INTRODUCTION = """\
# Commands

Each section is what `smearkit COMMAND --help` prints. `python -m toolkit.command_reference` writes
this page, and a test fails if it is out of date.

Results go to standard output and messages to standard error. The exit status is 0 when the work was
done, whatever the result, and 2 for unusable input.

| Command | Job |
|---|---|
"""


def command_reference() -> str:
    top = click.Context(smearkit, info_name="smearkit", terminal_width=96, max_content_width=96)
    page = _INTRODUCTION + "".join(f"| [`{n}`](#{n}) | {job} |\n" for n, job in COMMANDS.items())
    for name in COMMANDS:
        command = smearkit.get_command(top, name)
        assert command
        text = command.get_help(click.Context(command, top, name, help_option_names=[]))
        page += f"\n## {name}\n\n```text\n{text}\n```\n"
    return page


if __name__ == "__main__":
    PAGE.write_bytes(command_reference().encode())
