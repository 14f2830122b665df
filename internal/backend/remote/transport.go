package remote

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/loam/loam/internal/backend"
)

// NewTransport is for a vendor's client. It uses the proxies that the host's environment names,
// and gives up a connection that has gone silent while there is time to try another.
func NewTransport(host backend.Host) *http.Transport {
	proxyOf := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(host.Getenv("HTTP_PROXY"), host.Getenv("http_proxy")),
		HTTPSProxy: cmp.Or(host.Getenv("HTTPS_PROXY"), host.Getenv("https_proxy")),
		NoProxy:    cmp.Or(host.Getenv("NO_PROXY"), host.Getenv("no_proxy")),
	}).ProxyFunc()
	return &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxyOf(r.URL) },
		DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout:   15 * time.Second,
		ResponseHeaderTimeout: 40 * time.Second,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   20,
	}
}
