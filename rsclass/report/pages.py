"""Self-contained HTML pages, from the templates beside this file."""

from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rsclass import __version__
from rsclass.accuracy import text as wording
from rsclass.base.wording import MAPPED_AREA, counted


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rsclass.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": wording.percent,
        "decimal": wording.decimal,
        "amount": wording.amount,
        "span": wording.span,
        "counted": counted,
        "css": lambda share: f"{share:.2%}",
    }
    environment.tests["finite"] = isfinite
    environment.globals |= {"version": __version__, "zip": zip, "mapped_area": MAPPED_AREA}
    return environment


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill a template that extends ``base.html``, which needs ``title`` and ``facts`` (texts by label)."""
    page = _environment().get_template(template).render(values)
    path.write_text(page, encoding="utf-8", errors="replace")
