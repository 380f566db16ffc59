"""The Admin: everything that changes a store. Each change and its log entry land in one transaction."""

from sourcegate.gateway.admin.access import Access
from sourcegate.gateway.admin.documents import Documents
from sourcegate.gateway.admin.glossary import Glossary
from sourcegate.gateway.admin.judging import Judging
from sourcegate.gateway.admin.listing import Listings
from sourcegate.gateway.admin.oversharing import Overshared
from sourcegate.gateway.admin.previews import Previews
from sourcegate.gateway.admin.reports import Reports


class Admin(Documents, Judging, Listings, Previews, Access, Overshared, Glossary, Reports):
    pass
