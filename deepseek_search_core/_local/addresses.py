"""Which addresses this machine may connect to. Nothing here uses the network."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_FAKE_IP = ip_network("198.18.0.0/15")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, though some releases of Python call them global.
_SPECIAL = ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2002::/16", "3fff::/20")


def address_problem(address: str) -> str | None:
    """Why a host with this address may not be read, or None when the address is public."""
    target = _unwrapped(ip_address(address))
    if target in _FAKE_IP:
        return (
            f"its name resolves to {target}, which a VPN in fake-IP mode makes up, so the real "
            "address cannot be checked. Have the VPN give real addresses (in Clash, "
            "enhanced-mode: redir-host, or fake-ip-filter), or list the host in private_hosts"
        )
    if (
        not target.is_global
        or target.is_multicast
        or any(target in ip_network(network) for network in _SPECIAL)
        or (target.version == 6 and target not in _GLOBAL_UNICAST)
    ):
        # The address is left out: a model or a tenant may be shown this.
        return "its address is not public, and the host is not in private_hosts"
    return None


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address
