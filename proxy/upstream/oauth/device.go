package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"spine/proxy/wire"
)

const deviceGrantType = "urn:ietf:params:oauth:grant-type:device_code"

// byDevice runs the device grant (RFC 8628), in which the browser may be anywhere.
func (l *login) byDevice(ctx context.Context, person Person) error {
	if l.DeviceURL == "" {
		return errors.New("the authorisation server offers no device flow; without oauth.grant and --device, --no-browser works from any machine")
	}
	if err := l.identify(ctx, wire.Object{"grant_types": []string{deviceGrantType, "refresh_token"}, "response_types": []string{}}); err != nil {
		return err
	}
	return l.withResource(func() error { return l.authoriseDevice(ctx, person) })
}

func (l *login) authoriseDevice(ctx context.Context, person Person) error {
	form := requestParams(l.grant, l.settings)
	form.Set("client_id", l.grant.ClientID)
	offer, err := l.tokens.post(ctx, l.grant, l.DeviceURL, form)
	if err != nil {
		return err
	}
	address := cmp.Or(offer.Get("verification_uri_complete").Str, offer.Get("verification_uri").Str, offer.Get("verification_url").Str)
	if err := l.check(address); err != nil {
		return err
	}
	person.Enter(address, offer.Get("user_code").Str)
	interval := 5 * time.Second
	if given := offer.Get("interval"); given.Exists() {
		interval = max(seconds(given), time.Second)
	}
	for {
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		err := l.tokens.request(ctx, &l.grant, url.Values{"grant_type": {deviceGrantType}, "device_code": {offer.Get("device_code").Str}})
		switch refusalCode(err) {
		case "authorization_pending":
		case "slow_down":
			interval += 5 * time.Second
		default:
			return err
		}
	}
}
