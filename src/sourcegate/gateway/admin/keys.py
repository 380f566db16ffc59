"""API keys."""

from sourcegate.api import admin as models
from sourcegate.api.errors import Invalid, NotFound
from sourcegate.catalog import dates, keys
from sourcegate.catalog.encoding import dump, load
from sourcegate.catalog.rows import Key
from sourcegate.gateway.admin.paging import page_of
from sourcegate.gateway.admin.part import Part


class Keys(Part):
    def key_create(self, request: models.CreateKey) -> models.NewKey:
        now, expires = dates.now(), self._expiry(request)
        with self._catalog.write(self._tenant) as db:
            secret, key = keys.create(
                db,
                **request.model_dump(include={"user", "agent", "user_header", "role", "ceiling", "view_as"}),
                tenant=self._tenant,
                acts_for=dump(request.acts_for),
                paths=dump(request.paths),
                created=now,
                expires=expires,
            )
            info = vars(self._key_info(key))
            receipt = self._journal.record_change(db, self._identity, "key_create", info)
        return models.NewKey(**info, key=secret, receipt=receipt)

    def _expiry(self, request: models.CreateKey) -> int | None:
        expires = dates.end_of(request.expires, self._catalog.zone) if request.expires else None
        if expires is not None and expires <= dates.now():
            raise Invalid(f"The key would have expired on {request.expires}. Give a date that lies ahead.")
        return expires

    def key_list(self, request: models.Listing) -> models.Keys:
        with self._catalog.read() as db:
            found = keys.of_tenant(db, self._tenant)
        by_age = {f"{key.created:016} {key.id} {key.user or key.agent} {key.role}": key for key in found}
        shown, following = page_of(by_age, request, lambda key: key.partition(" ")[2])
        return models.Keys(keys=list(map(self._key_info, shown)), next=following)

    def key_revoke(self, request: models.RevokeKey) -> models.Done:
        with self._catalog.write(self._tenant) as db:
            key = keys.revoke(db, self._tenant, keys.id_of(request.id), dates.now())
            if key is None:
                raise NotFound("No key has that id. `sourcegate key list` shows them.")
            receipt = self._journal.record_change(db, self._identity, "key_revoke", {"id": key.id})
        return models.Done(changed=key.revoked is None, receipt=receipt)

    def _key_info(self, key: Key) -> models.KeyInfo:
        times = {name: self._time(getattr(key, name)) for name in ("created", "expires", "revoked")}
        return models.KeyInfo.model_validate(
            {**key._asdict(), **times, "acts_for": load(key.acts_for), "paths": load(key.paths)}
        )
