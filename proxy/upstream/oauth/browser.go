package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"spine/configs"
	"spine/proxy/wire"
)

// byBrowser runs the authorisation-code grant. PKCE is sent also where the
// metadata is silent on it, as that of Entra and Cognito is.
func (l *login) byBrowser(ctx context.Context, person Person) error {
	switch {
	case l.AuthURL == "":
		return errors.New("the authorisation server has no login by browser; oauth.grant in the server's entry chooses another way")
	case len(l.PKCEMethods) > 0 && !slices.Contains(l.PKCEMethods, "S256"):
		return errors.New("the authorisation server does not offer PKCE with S256, which MCP requires; " +
			"oauth.grant or headers_command in the server's entry can do without it")
	}
	back, err := listenForRedirect(cmp.Or(l.settings.RedirectHost, "127.0.0.1"), l.settings.CallbackPort)
	if err != nil {
		return err
	}
	defer back.close()
	identify := func() error {
		return l.identify(ctx, wire.Object{
			"redirect_uris": []string{back.url()}, "grant_types": []string{configs.GrantCode, "refresh_token"}, "response_types": []string{"code"},
		})
	}
	err = identify()
	if _, refused := errors.AsType[*refusal](err); refused && l.settings.RedirectHost == "" {
		back.host = "localhost" // the only loopback that some providers know
		err = identify()
	}
	if err != nil {
		return err
	}
	return l.withResource(func() error { return l.authorise(ctx, back, person) })
}

// authorise sends the person to the provider, and trades their code for tokens.
func (l *login) authorise(ctx context.Context, back *redirect, person Person) error {
	address, err := url.Parse(l.AuthURL)
	if err != nil {
		return err
	}
	verifier, query := oauth2.GenerateVerifier(), address.Query()
	maps.Copy(query, requestParams(l.grant, l.settings))
	maps.Copy(query, url.Values{
		"response_type": {"code"}, "client_id": {l.grant.ClientID}, "redirect_uri": {back.url()}, "state": {back.newState()},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	})
	address.RawQuery = query.Encode()
	person.Visit(address.String(), back.url())
	answer, err := back.wait(ctx, person.Pasted)
	switch issuer := answer.Get("iss"); {
	case err != nil:
		return err
	case answer.Has("iss") && !l.goesBy(issuer):
		return fmt.Errorf("the answer names the issuer %.200q, not %.200q; if that is right, set oauth.issuer to it in the server's entry", issuer, l.Issuer)
	case l.SendsIssuer && issuer == "" && answer.Has("code"):
		return fmt.Errorf(`the answer names the issuer "", not %.200q`, l.Issuer)
	case answer.Get("code") == "":
		refused := &refusal{code: cmp.Or(answer.Get("error"), "no code"), description: answer.Get("error_description")}
		return fmt.Errorf("%w %.200q", refused, refused.description)
	}
	return l.tokens.request(ctx, &l.grant, url.Values{
		"grant_type": {configs.GrantCode}, "code": {answer.Get("code")}, "redirect_uri": {back.url()}, "code_verifier": {verifier},
	})
}

// goesBy compares an answer's issuer letter by letter (RFC 9207). Entra's
// metadata for many tenants has a placeholder where the answer has one of them.
func (l *login) goesBy(issuer string) bool {
	before, after, isTemplate := strings.Cut(l.Issuer, "{tenantid}")
	if isTemplate && strings.HasPrefix(issuer, before) && strings.HasSuffix(issuer, after) && sameOrigin(issuer, l.TokenURL) {
		return true
	}
	return issuer != "" && slices.Contains([]string{l.Issuer, l.foundAs, l.settings.Issuer}, issuer)
}
