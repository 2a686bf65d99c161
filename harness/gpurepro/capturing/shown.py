"""What evidence, reports and errors may show of a component's objects and settings."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Shown:
    """Numbers and switches are always shown. Any other value that is not listed counts as a secret.

    Of the kinds of a component that has none of this, only the names and the pod templates are shown.
    """

    fields: str = ""
    """Names, between spaces. Of a mapping under one of them, again only what is listed is shown."""
    sections: str = ""
    """Fields that are shown whole, since they hold only names, quantities and the component's own words."""
    copied: str = ""
    """Fields that are withheld even from a status, where it copies them."""
    marks: str = ""
    """A pattern for the keys of labels and annotations."""
    settings: str = ""
    """A pattern for the ends of its settings' dotted paths."""
    configuration_key: str = ""
    """One that only its configuration file has at the top, if that is not of kind Configuration."""
