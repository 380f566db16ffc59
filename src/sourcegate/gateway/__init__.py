"""The Reader, the Admin and the Auditor, and the doors that lead to them."""
