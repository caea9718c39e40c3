"""Column names: finding the one that a user means, and what a name says about its column."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from howfar.errors import InputError, suggest


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _words("id uuid guid pk identifier")
_ENDS_IN_ID_BY_CHANCE = re.compile(
    r"^(aid|bid|did|kid|lid|mid)$|(paid|said|raid|valid|acid|grid|humid|liquid|fluid|solid|lipid|rapid|brid|void|roid"
    r"|resid|madrid|covid|noid|moid|ploid|loid|morbid|orchid|pyramid|caid|turbid|(max|min|high|low|best|last|first)bid)$"
)
_ROW_NUMBER = re.compile(r"unnamed0\d*|index|idx|level0|indexlevel0|row(name|num|number|no)?s?|(s|sl|sr)?no|nr|")
_ENTITY = _words(
    "customer client user member patient employee student account order invoice subject participant person "
    "respondent product item"
)
_NAME = _words("name names title username email label")
_SERIAL = _words("number no nr key ref")
_CODE = _words("code zip zipcode zip5 postcode postalcode postal plz pincode fips ssn sku isbn ean upc barcode naics")
_PHONE = _words("phone telephone phonenumber tel mobile fax")
_PROSE = _words("comment comments note notes description remark remarks text review message feedback summary")
_MEASURE = _words(
    "age day week month year hour minute second time timestamp date epoch step value amount price count total "
    "size index length distance score income revenue sales population salary wage cost balance budget spend profit "
    "turnover volume area gdp byte view"
)
_PERSON = re.compile(
    r"(first|last|given|family|middle|maiden|full|fore|sur|nick|customer|client|member|patient|employee|student|contact"
    r"|person|user|[fl])name"
)
_BRACKETS, _CAMEL_HUMP, _WORD = map(re.compile, (r"\(.*\)|\[.*\]", r"(?<=[a-z])(?=[A-Z])", r"[^\W_]+"))
_AXES: dict[str, Literal["latitude", "longitude"]] = {
    **dict.fromkeys(("lat", "latitude"), "latitude"),
    **dict.fromkeys(("lon", "lng", "long", "longitude"), "longitude"),
}


def plain(name: object) -> str:
    """Return a name without what differs between two exports of one table: case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", str(name)).casefold()))


def match(wanted: object, names: Collection[str]) -> str | None:
    """Return the name itself, or else the only one that is spelled like it."""
    if str(wanted) in names:
        return str(wanted)
    for simplify in (str.casefold, plain):
        alike = [name for name in names if simplify(name) == simplify(str(wanted).strip() or "Unnamed: 0")]
        if len(alike) == 1:
            return alike[0]
    return None


def find(wanted: object, names: Collection[str], option: str) -> str:
    found = match(wanted, names)
    if found is None:
        raise InputError(
            f"The option {option}= names {wanted!r}, and there is no such column. {suggest(wanted, names)}"
        )
    return found


@lru_cache(1 << 15)  # each name is asked many things
def words(name: str) -> tuple[str, ...]:
    """Split snake_case, camelCase and ordinary words alike, leaving out a unit in brackets."""
    bare = _BRACKETS.sub("", unicodedata.normalize("NFKC", name)).replace("#", " number")
    return tuple(_WORD.findall(_CAMEL_HUMP.sub(" ", bare).casefold())) or ("",)


def says_id(name: str) -> bool:
    if name.isascii() and "id" not in name.lower() and "pk" not in name.lower():
        return False
    first, last = words(name)[0], words(name)[-1]
    if last in _ID or (first == "id" and last not in _MEASURE):
        return True
    return last.endswith("id") and not _ENDS_IN_ID_BY_CHANCE.search(last)


def says_row_number(name: str) -> bool:
    return _ROW_NUMBER.fullmatch(plain(name)) is not None and (bool(plain(name)) or name == "#")


def says_serial(name: str) -> bool:
    """As in "Order number" or plain "customer". "Number of orders" is a count."""
    return (words(name)[-1] in _SERIAL and len(words(name)) > 1) or plain(name) in _ENTITY


def says_key(name: str) -> bool:
    return words(name)[-1] in _SERIAL or says_code(name)


def says_name(name: str) -> bool:
    return words(name)[-1] in _NAME


def says_label(name: str) -> bool:
    return says_name(name) or says_serial(name)


def says_person(name: str) -> bool:
    """As in "First name" or "customer_surname". The name of a city or a product is a level."""
    return any(_PERSON.fullmatch("".join(words(name)[-count:])) for count in (1, 2)) or words(name) == ("name",)


def says_code(name: str) -> bool:
    return words(name)[-1] in _CODE and "of" not in words(name) and words(name)[0] not in ("has", "is", "num", "n")


def says_phone(name: str) -> bool:
    return words(name)[-1] in _PHONE


def says_prose(name: str) -> bool:
    return words(name)[-1] in _PROSE


def says_measure(name: str) -> bool:
    return len(name) == 1 or not _MEASURE.isdisjoint(word.removesuffix("s") for word in words(name))


def says_date(name: str) -> bool:
    return not {"date", "dt", "dob", "day", "birthday", "birthdate"}.isdisjoint(words(name))


def axis(name: str) -> tuple[str, tuple[str, ...]] | None:
    """Return "latitude" or "longitude", and the other words: those that the two columns of one place share."""
    if "lat" not in (lower := name.casefold()) and "lon" not in lower and "lng" not in lower:
        return None
    parts = re.findall(r"\d+|(?:lat|long)itude|(?:(?!(?:lat|long)itude)[^\d ])+", " ".join(words(name)))
    found = [part for part in parts if part in _AXES]
    return (_AXES[found[0]], tuple(part for part in parts if part not in _AXES)) if len(found) == 1 else None
