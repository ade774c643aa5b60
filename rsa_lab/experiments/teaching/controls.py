"""`explore`: a control for each parameter of a function, and its result beneath them."""

import inspect
from collections.abc import Callable, Sequence
from html import escape
from importlib.util import find_spec
from typing import Any, TypeVar

from IPython.display import HTML, display

Function = TypeVar("Function", bound=Callable[..., Any])


def explore(**choices: Sequence[Any]) -> Callable[[Function], Function]:
    """Decorate a function to show its result, and call it again whenever a control moves.

    A parameter named here gets a slider for a range, or a menu for a list. Any other gets a box for
    an integer. Each starts at its default. The function returns a picture, text, or a tuple.
    """

    def decorate(function: Function) -> Function:
        start = {name: p.default for name, p in inspect.signature(function).parameters.items()}
        if unknown := choices.keys() - start.keys():
            raise TypeError(f"{function.__name__} has no parameter {min(unknown)!r}")
        for name, value in start.items():
            if value not in choices[name] if name in choices else not isinstance(value, int):
                wanted = f"from {choices[name]}" if name in choices else "that is an integer"
                raise ValueError(f"give {name} a default {wanted}")
        first = function(**start)
        if find_spec("ipywidgets"):
            shown = _panel(function, start, choices, _html(first))
        else:
            shown = HTML(_html((first, "Install ipywidgets to get controls for this.")))  # type: ignore[no-untyped-call]
        display(shown)  # type: ignore[no-untyped-call]
        return function

    return decorate


def _panel(
    function: Callable[..., Any], start: dict[str, Any], choices: dict[str, Any], first: str
) -> Any:
    import ipywidgets as widgets  # type: ignore[import-untyped, unused-ignore]

    def control(name: str, value: Any) -> Any:
        label = {"description": name.replace("_", " "), "style": {"description_width": "initial"}}
        match choices.get(name):
            case None:  # Text, because a browser would round a long integer.
                layout = {"width": f"{len(name) + len(str(value)) + 10}ch"}
                return widgets.Text(str(value), continuous_update=False, layout=layout, **label)
            case range() as span:
                return widgets.IntSlider(
                    value, span[0], span[-1], span.step, continuous_update=False, **label
                )
            case options:
                return widgets.Dropdown(options=list(options), value=value, **label)

    def update(_: object) -> None:
        try:
            values = {
                name: widget.value if name in choices else _integer(name, widget.value)
                for name, widget in controls.items()
            }
            view.value = _html(function(**values))
        except Exception as error:  # Raised from here, it would go to a log that nobody reads.
            message = escape(f"{type(error).__name__}: {error}")
            view.value = f'<p role="alert" style="color: #D55E00">{message}</p>'

    controls = {name: control(name, value) for name, value in start.items()}
    view = widgets.HTML(first)
    for widget in controls.values():
        widget.layout.margin = "2px 24px 2px 2px"
        widget.observe(update, "value")
    row = widgets.HBox(list(controls.values()), layout={"flex_flow": "row wrap"})
    return widgets.VBox([row, view])


def _integer(name: str, text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise ValueError(f"{name} must be an integer such as 255 or 0xff, not {text!r}") from None


def _html(result: Any) -> str:
    if isinstance(result, tuple):
        return "".join(map(_html, result))
    if hasattr(result, "_repr_html_"):
        return str(result._repr_html_())
    return f'<p style="line-height: 1.5; max-width: 66em">{escape(str(result))}</p>'
