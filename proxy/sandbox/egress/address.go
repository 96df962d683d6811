package egress

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"spine/configs"
)

// scope is how an address may be reached.
type scope int

const (
	public  scope = iota // by *, or by a listed name
	private              // by a listed name
	local                // only when the address itself is listed
)

// The ranges that netip has no test for, separated by spaces.
const (
	// localRanges are "this network", reserved, and the clouds' metadata services that are not link-local.
	localRanges   = "0.0.0.0/8 240.0.0.0/4 192.0.0.0/24 100.100.100.200/32 168.63.129.16/32 ::/96 fd00:ec2::/32 fd20:ce::254/128 2001::/32"
	privateRanges = "100.64.0.0/10 fec0::/10 64:ff9b:1::/48"
)

func inRanges(address netip.Addr, ranges string) bool {
	return slices.ContainsFunc(strings.Fields(ranges), func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// scopeOf classifies an address, given those of this machine.
func scopeOf(address netip.Addr, own []netip.Addr) scope {
	address = address.Unmap().WithZone("")
	bytes := address.As16()
	switch {
	case !address.IsGlobalUnicast() || inRanges(address, localRanges) || slices.Contains(own, address):
		return local
	case inRanges(address, "64:ff9b::/96"): // NAT64
		return scopeOf(netip.AddrFrom4([4]byte(bytes[12:])), own)
	case inRanges(address, "2002::/16"): // 6to4
		return scopeOf(netip.AddrFrom4([4]byte(bytes[2:6])), own)
	case address.IsPrivate() || inRanges(address, privateRanges):
		return private
	}
	return public
}

func ownAddresses() (own []netip.Addr, err error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}

const localhost = "localhost"

// canonical gives one name to the spellings of this machine, which programs try in any order.
func canonical(name string) string {
	if name == "127.0.0.1" || name == "::1" {
		return localhost
	}
	return name
}

// hostList is the hosts that a server may reach.
type hostList []configs.Host

func parseHosts(texts []string) (list hostList) {
	for _, text := range texts {
		if host, err := configs.ParseHost(text); err == nil { // the config has reported the others
			list = append(list, host)
		}
	}
	return list
}

// has reports whether an entry names target, outright or by its domain.
func (list hostList) has(target configs.Host) bool {
	_, err := netip.ParseAddr(target.Name)
	isName := err != nil
	return slices.ContainsFunc(list, func(entry configs.Host) bool {
		inDomain := isName && strings.HasPrefix(entry.Name, "*.") && strings.HasSuffix(target.Name, entry.Name[1:])
		return (entry.Port == 0 || entry.Port == target.Port) && (inDomain || canonical(entry.Name) == canonical(target.Name))
	})
}

func (list hostList) hasWildcard(port uint16) bool {
	return list.has(configs.Host{Name: "*", Port: port})
}

// reachable returns those of a name's addresses that are within reach or are listed themselves.
func (list hostList) reachable(addresses, own []netip.Addr, port uint16, reach scope) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool {
		return scopeOf(address, own) > reach && !list.has(configs.Host{Name: address.Unmap().String(), Port: port})
	})
}
