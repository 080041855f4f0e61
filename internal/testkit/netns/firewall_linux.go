package netns

import (
	"encoding/binary"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// DropOutgoing makes the namespace's firewall refuse every packet that is sent. It speaks to nftables itself, so that the
// tests need no nft command. The command would be: nft 'table inet test { chain out { type filter hook output priority 0;
// policy drop; }; }'.
func DropOutgoing(t *testing.T) {
	t.Helper()
	mustBeInside(t)
	const (
		nftables   = unix.NFNL_SUBSYS_NFTABLES << 8
		policyDrop = 0
	)
	table := []byte("test\x00")
	batch := slices.Concat(
		message(unix.NFNL_MSG_BATCH_BEGIN, 0),
		message(nftables|unix.NFT_MSG_NEWTABLE, unix.NLM_F_CREATE, attribute(unix.NFTA_TABLE_NAME, table)),
		message(nftables|unix.NFT_MSG_NEWCHAIN, unix.NLM_F_CREATE|unix.NLM_F_ACK,
			attribute(unix.NFTA_CHAIN_TABLE, table),
			attribute(unix.NFTA_CHAIN_NAME, []byte("out\x00")),
			attribute(unix.NFTA_CHAIN_POLICY, number(policyDrop)),
			attribute(unix.NFTA_CHAIN_HOOK|unix.NLA_F_NESTED, slices.Concat(
				attribute(unix.NFTA_HOOK_HOOKNUM, number(unix.NF_INET_LOCAL_OUT)),
				attribute(unix.NFTA_HOOK_PRIORITY, number(0))))),
		message(unix.NFNL_MSG_BATCH_END, 0))

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER)
	must(t, err)
	defer func() { _ = unix.Close(fd) }()
	must(t, unix.Send(fd, batch, 0))
	answer := make([]byte, 4096)
	_, _, err = unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT) // the kernel has answered by the time the send returns
	must(t, err)
	if code := int32(binary.NativeEndian.Uint32(answer[unix.NLMSG_HDRLEN:])); code != 0 {
		t.Fatalf("this test needs a kernel with nftables: %v", syscall.Errno(-code))
	}
}

// message is a netlink request for the family inet.
func message(kind, flags uint16, attributes ...[]byte) []byte {
	familyHeader := []byte{unix.NFPROTO_INET, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}
	body := slices.Concat(familyHeader, slices.Concat(attributes...))
	header := unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: flags | unix.NLM_F_REQUEST}
	encoded, _ := binary.Append(nil, binary.NativeEndian, header) // its size is fixed
	return append(encoded, body...)
}

func attribute(kind uint16, value []byte) []byte {
	header := unix.NlAttr{Len: uint16(unix.NLA_HDRLEN + len(value)), Type: kind}
	encoded, _ := binary.Append(nil, binary.NativeEndian, header) // its size is fixed
	padding := make([]byte, -len(value)&(unix.NLA_ALIGNTO-1))
	return slices.Concat(encoded, value, padding)
}

func number(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
