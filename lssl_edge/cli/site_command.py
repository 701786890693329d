"""Gives a video command `--config SITE.toml`. What is typed overrules what the file says."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from typer import BadParameter
from typer.core import TyperOption

from lssl_edge.cli.command import Command, Context, Parameter
from lssl_edge.cli.options import Takes
from lssl_edge.cli.video_options import VideoOptions

if TYPE_CHECKING:
    from lssl_edge.cli.site_file import SiteFile

_HELP = "Read cameras and options from a TOML file. A camera's name then stands for its source."


class SiteCommand(Command):
    """A command whose list of arguments may be cameras."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        flag = TyperOption(
            param_decls=["--config"], metavar="SITE.toml", help=_HELP, expose_value=False
        )
        self.params.append(flag)

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        typed = self._typed(ctx, args)
        if "config" not in typed or "help" in typed:
            return super().parse_args(ctx, args)
        from lssl_edge.cli.site_file import SiteFile

        commands = {
            name: {key: command.takes(each) for key, each in command.by_key().items()}
            for name, command in ctx.parent.command.commands.items()
            if isinstance(command, SiteCommand)
        }
        site = SiteFile(Path(typed["config"]), str(self.name), commands)
        first = typed.get("model", "starter")
        if "model" in site.options and first != "starter" and not first.lower().endswith(".onnx"):
            args = [*site.options["model"], *args]  # The first word is a camera or a photo.
            typed = self._typed(ctx, args)
        ctx.default_map, merged = self._values(ctx, site, typed)
        rest = super().parse_args(ctx, args)
        ctx.params |= merged
        return rest

    def by_key(self) -> dict[str, Parameter]:
        """What a file may set: all but the list of sources, under its long flag or its name."""
        return {
            max(each.opts, key=len).lstrip("-").replace("_", "-"): each
            for each in self.params
            if each.expose_value and each.nargs != -1
        }

    def takes(self, each: Parameter) -> tuple[object, ...]:
        """An option's type and marks, from its annotation."""
        return get_args(self.callback.__annotations__[each.name])

    def _typed(self, ctx: Context, args: list[str]) -> dict[str, Any]:
        parsed = self.make_parser(ctx).parse_args(list(args))[0]
        return {name: value for name, value in parsed.items() if _was_typed(value)}

    def _values(
        self, ctx: Context, site: "SiteFile", typed: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Defaults for what was not typed, and the lists that mix the file with what was."""
        from lssl_edge.sources.names import is_video_source, split_name

        listing = next(str(each.name) for each in self.params if each.nargs == -1)
        words = typed.get(listing, list(site.sources))
        absent = set(site.sources) - {split_name(word)[0] or word for word in words}
        sources = [
            source
            for word in words
            for source in [f"{word}={text}" for text in site.sources.get(word, ())] or [word]
        ]
        merged: dict[str, Any] = {listing: sources} if sources else {}
        # With crops or a gallery in place of cameras, the site's video options have no use.
        is_video = all(map(is_video_source, sources))
        unused = [field.name for field in fields(VideoOptions) if not is_video]
        defaults = dict(merged)
        for key, each in self.by_key().items():
            texts = site.options.get(key, [])
            if each.name in unused:
                continue
            if Takes.CAMERA in self.takes(each):
                merged[each.name] = _for_cameras(texts, typed.get(each.name, ()), absent)
            elif len(texts) > 1 and not each.multiple:
                site.fail(f"{key} is a list, but takes one value. Remove the brackets.")
            elif texts:
                defaults[each.name] = texts if each.multiple else texts[0]
                try:
                    each.type_cast_value(ctx, defaults[each.name])
                except BadParameter as error:
                    site.fail(f"{key}: {error.message} Correct it.")
        return defaults, merged


def _for_cameras(texts: list[str], typed: Collection[str], absent: set[str]) -> list[str]:
    """A typed value replaces the file's for the camera that it names, or else for all."""
    from lssl_edge.sources.names import split_name

    replaced = {split_name(text)[0] for text in typed}
    if None in replaced:
        return list(typed)
    return [*(text for text in texts if split_name(text)[0] not in replaced | absent), *typed]


def _was_typed(value: object) -> bool:
    """The parser gives an argument that is absent as None, an empty tuple or a sentinel."""
    return isinstance(value, str | bool) or (isinstance(value, list | tuple) and bool(value))
