package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	"spine/proxy/transport/remote"
	"spine/proxy/wire"
)

// signAssertion makes the JWT by which a client proves that it has its key (RFC 7523).
func signAssertion(keyFile, clientID, issuer string) (string, error) {
	text, err := remote.ReadPEM(keyFile)
	if err != nil {
		return "", err
	}
	algorithm, sign := signerIn(text)
	if sign == nil {
		return "", fmt.Errorf("%s holds no unencrypted RSA or P-256 key in PEM", keyFile)
	}
	now, encode := time.Now().Unix(), base64.RawURLEncoding.EncodeToString
	header := wire.Object{"alg": algorithm, "typ": "JWT"}
	claims := wire.Object{"iss": clientID, "sub": clientID, "aud": issuer, "jti": rand.Text(), "iat": now, "exp": now + 300}
	signed := encode(wire.Marshal(header)) + "." + encode(wire.Marshal(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, err := sign(digest[:])
	return signed + "." + encode(signature), err
}

// signerIn finds the first key that can sign a JWT. sign is nil if there is none.
func signerIn(text []byte) (algorithm string, sign func(digest []byte) ([]byte, error)) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		switch key := parseKey(block).(type) {
		case *rsa.PrivateKey:
			return "RS256", func(digest []byte) ([]byte, error) { return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest) }
		case *ecdsa.PrivateKey:
			if key.Curve == elliptic.P256() {
				return "ES256", func(digest []byte) ([]byte, error) { return signES256(key, digest) }
			}
		}
	}
	return "", nil
}

func parseKey(block *pem.Block) (key any) {
	var err error
	switch block.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if err != nil {
		return nil
	}
	return key
}

func signES256(key *ecdsa.PrivateKey, digest []byte) ([]byte, error) {
	r, s, err := ecdsa.Sign(rand.Reader, key, digest)
	if err != nil {
		return nil, err
	}
	return append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...), nil
}
