"""How sentences name groups and write shares."""

from recaudit.report.rows import Group


def group_name(group: Group) -> str:
    """How a sentence names a group, such as "gender = F"."""
    parts = [f"{key.lstrip('@')} = {'(blank)' if label is None else label}" for key, label in group.items()]
    return ", ".join(parts) or "all users"


def users_named(group: Group, opening: bool = False) -> str:
    """Such as "niche users with gender = F"."""
    taste, activity = group.get("@popularity"), group.get("@activity")
    rest = {key: label for key, label in group.items() if not (key.startswith("@") and label)}
    traits = [f"{activity} activity"] * bool(activity) + [group_name(rest)] * bool(rest)
    phrase = f"{taste} users" if taste else "users"
    phrase += f" with {', '.join(traits)}" if traits else ""
    return phrase[0].upper() + phrase[1:] if opening else phrase


def percent(share: float) -> str:
    """Never rounds a partial share to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"
