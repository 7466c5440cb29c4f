"""Addresses that may hold a password, as people type them."""

import re
from urllib.parse import quote

from .errors import InputError

_LOGIN = re.compile(r"(?P<scheme>[\w+]+://)(?P<user>[^:/\[]*):(?P<password>.*)@(?P<rest>[^@]*)", re.DOTALL)
# What follows `user:` if the last @ is not the login's end, but part of a path or a query: a port, or a host.
_PORT_OR_HOST = re.compile(r"(\d+|[^/?#]*@[^/?#]*)[/?#]")


def with_escaped_password(address: str, flag: str) -> str:
    """The URL with its password escaped. A parser would take part of `p@ss` or `pa/ss` for the host, which is shown."""
    login = _LOGIN.fullmatch(address)
    if not login:
        return address
    if _PORT_OR_HOST.match(login["password"]):
        raise InputError(
            f"{flag}: it is unclear where the password ends. "
            "In a password, a path or a query, write @ as %40, / as %2F, ? as %3F and # as %23."
        )
    user, password = (quote(login[part], safe="%") for part in ("user", "password"))
    return f"{login['scheme']}{user}:{password}@{login['rest']}"
