"""The groups that a rule may deny."""

from sourcegate.catalog import directory
from sourcegate.catalog.database import Catalog


class KnownGroups:
    """For one run. Each is looked up when a rule first names it: a directory may have very many, and few are denied."""

    def __init__(self, catalog: Catalog, tenant: str) -> None:
        self._catalog, self._tenant = catalog, tenant
        self._answers: dict[str, bool] = {}

    def __contains__(self, group: object) -> bool:
        if (name := str(group)) not in self._answers:
            with self._catalog.read() as db:
                self._answers[name] = directory.is_known_group(db, self._tenant, name)
        return self._answers[name]
