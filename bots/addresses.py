"""Which IP addresses a URL from the chat or the API may reach."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")


def is_public_address(text: str) -> bool:
    """An IPv6 address that embeds an IPv4 address is judged by that address."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        if embedded := address.ipv4_mapped or address.sixtofour or translated:
            return is_public_address(str(embedded))
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast
