"""The input roles. The table is the client's, which must know them without the library."""

from recaudit_client.roles import ROLES, Kind, Role, RoleSpec, check_roles

__all__ = ["ROLES", "Kind", "Role", "RoleSpec", "check_roles"]
