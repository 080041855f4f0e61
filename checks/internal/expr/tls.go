package expr

import (
	"crypto/tls"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/report"
)

var tlsKeys = []string{"days_left", "expires_at", "issuer", "names", "subject", "version"}

// tlsValue is the tls variable. h is nil without TLS.
func tlsValue(h *report.Handshake) ref.Val {
	if h == nil {
		return types.NewErr("this step did not use TLS")
	}
	const tenthOfADay = 24 * time.Hour / 10
	names := slices.Clone(h.Leaf.DNSNames)
	for _, ip := range h.Leaf.IPAddresses {
		names = append(names, ip.String())
	}
	expiresAt := h.FirstToExpire.NotAfter
	adapter := types.DefaultTypeAdapter
	return adapter.NativeToValue(map[string]ref.Val{
		"days_left":  types.Double(time.Until(expiresAt)/tenthOfADay) / 10,
		"expires_at": types.Timestamp{Time: expiresAt},
		"issuer":     types.String(h.Leaf.Issuer.String()),
		"subject":    types.String(h.Leaf.Subject.String()),
		"names":      types.NewStringList(adapter, names),
		"version":    types.String(strings.TrimPrefix(tls.VersionName(h.Version), "TLS ")),
	})
}
