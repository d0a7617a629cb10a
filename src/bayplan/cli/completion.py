"""Shell completion. The files in completions/ are installed where shells look, and only call this command."""

import click
from click.shell_completion import CompletionItem, get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
      eval "$(bayplan completion bash)"    # in ~/.bashrc; likewise for zsh
      bayplan completion fish | source     # in ~/.config/fish/config.fish
    """
    writer = get_completion_class(shell)
    assert writer is not None
    click.echo(writer(context.find_root().command, {}, "bayplan", "_BAYPLAN_COMPLETE").source())


def finding_codes(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from bayplan.planning.explain import explain

    return [CompletionItem(each.code, help=each.summary) for each in explain().findings if each.code.startswith(typed)]
