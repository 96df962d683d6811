package scan

import (
	"bytes"
	"strings"
)

// tokenFormat is a provider's token: a prefix, then a run of characters.
type tokenFormat struct {
	kind     string
	prefixes string // separated by spaces
	body     *charset
	min, max int // of the body; no max if 0
}

// longestSecret bounds the text that a rule reads to find where a secret ends.
const longestSecret = 64 << 10

func tokenFormats() []tokenFormat {
	upperAlnum, path := capitals.with("0123456789"), urlSafe.with("/")
	return []tokenFormat{
		// Clouds and hosting.
		{"AWS access key", "AKIA ASIA ABIA ACCA", upperAlnum, 16, 16},
		{"AWS access key", "A3T", upperAlnum, 17, 17},
		{"AWS session token", "IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz", base64Std, 60, 0},
		{"Amazon Bedrock key", "ABSK bedrock-api-key-", base64Std, 40, 0},
		{"Amazon MWS token", "amzn.mws.", urlSafe, 36, 36},
		{"Google API key", "AIza", urlSafe, 30, 40},
		{"Gemini key", "AQ.", urlSafe, 36, 0},
		{"Google OAuth token", "ya29. 1//0", dotted, 30, 0},
		{"Google client secret", "GOCSPX-", urlSafe, 20, 0},
		{"Alibaba access key", "LTAI", alnum, 12, 24},
		{"Tencent access key", "AKID", alnum, 32, 32},
		{"Yandex Cloud key", "AQVN", urlSafe, 35, 38},
		{"DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", hexDigits, 64, 64},
		{"Heroku key", "HRKU-", urlSafe, 36, 0},
		{"Fly.io token", "fo1_ fm1a_ fm1r_ fm2_", base64Any, 43, 0},
		{"Netlify token", "nfp_", alnum, 36, 0},
		{"Scalingo token", "tk-us-", urlSafe, 48, 48},
		{"Cloudflare origin key", "v1.0-", hexDigits.with("-"), 171, 171},
		{"Cloudflare token", "cfut_ cfat_ cfk_ cfoat_", urlSafe, 32, 0},
		{"Vercel token", "vcp_ vci_ vca_ vcr_ vck_", alnum, 20, 0},
		{"Infracost key", "ico-", alnum, 32, 32},
		{"SettleMint token", "sm_aat_ sm_pat_ sm_sat_", alnum, 16, 0},
		{"OpenShift token", "sha256~", urlSafe, 43, 43},
		{"Tailscale key", "tskey-", urlSafe, 20, 0},
		{"Pulumi token", "pul-", hexDigits, 40, 40},
		{"Vault token", "hvs. hvb. hvr.", urlSafe, 24, 0},
		{"Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", dotted, 40, 0},
		{"1Password token", "ops_eyJ", base64Any, 100, 0},
		{"1Password secret key", "A3-", upperAlnum.with("-"), 36, 37},
		{"age key", "AGE-SECRET-KEY-1", upperAlnum, 58, 58},
		// Source hosts, registries and CI.
		{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, 0},
		{"GitHub token", "github_pat_", identifier, 22, 0},
		{"GitLab token", "glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941", dotted, 20, 0},
		{"Atlassian token", "ATATT3 ATCTT3 ATBB", base64Any, 28, 0},
		{"Sourcegraph token", "sgp_", identifier, 40, 0},
		{"npm token", "npm_", alnum, 36, 0},
		{"PyPI token", "pypi-AgE", urlSafe, 40, 0},
		{"RubyGems key", "rubygems_", hexDigits, 48, 48},
		{"Clojars token", "CLOJARS_", alnum, 60, 60},
		{"Docker token", "dckr_pat_ dckr_oat_", urlSafe, 24, 0},
		{"Artifactory key", "AKCp cmVmdGtu", alnum, 56, 72},
		{"CircleCI token", "CCIPAT_ CCIPRJ_", identifier, 40, 0},
		{"Buildkite token", "bkua_", hexDigits, 40, 40},
		{"Sonar token", "squ_ sqp_ sqa_", hexDigits, 40, 40},
		{"Harness key", "pat. sat.", dotted, 68, 68},
		{"Octopus Deploy key", "API-", upperAlnum, 26, 26},
		{"ReadMe key", "rdme_", alnum, 70, 70},
		{"Intra42 secret", "s-s4t2ud- s-s4t2af-", hexDigits, 64, 64},
		{"GitLab session", "_gitlab_session=", alnum, 32, 32},
		{"Postman key", "PMAK-", urlSafe, 59, 59},
		// Chat, mail and work tools.
		{"Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxc- xoxe- xoxe. xapp-", dotted, 16, 0},
		{"Slack cookie", "xoxd-", base64Any.with("%"), 40, 0},
		{"Slack webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", path, 30, 0},
		{"Facebook token", "EAAM EAAC EAAB EAAG", alnum, 100, 0},
		{"Teams webhook", "webhook.office.com/webhookb2/", path.with("@"), 80, 0},
		{"SendGrid key", "SG.", dotted, 60, 72},
		{"Brevo key", "xkeysib- xsmtpsib-", urlSafe, 64, 0},
		{"Mailgun key", "key-", hexDigits, 32, 32},
		{"Notion token", "ntn_ secret_", alnum, 43, 50},
		{"Linear key", "lin_api_ lin_oauth_", alnum, 32, 0},
		{"Figma token", "figd_", urlSafe, 36, 0},
		{"HubSpot token", "pat-na1- pat-na2- pat-eu1-", urlSafe, 36, 36},
		{"Typeform token", "tfp_", dotted, 59, 0},
		{"Frame.io token", "fio-u-", base64Any, 64, 64},
		{"Adobe client secret", "p8e-", urlSafe, 32, 32},
		{"Mapbox token", "sk.eyJ", dotted, 60, 0},
		// Model providers.
		{"Anthropic key", "sk-ant-", urlSafe, 20, 0},
		{"OpenAI key", "sk-proj- sk-svcacct- sk-admin- sk-None-", urlSafe, 20, 0},
		{"OpenRouter key", "sk-or-v1-", alnum, 32, 0},
		{"Langfuse key", "sk-lf-", urlSafe, 36, 36},
		{"model provider key", "sk-", alnum, 20, 0},
		{"Hugging Face token", "hf_ api_org_", alnum, 30, 40},
		{"Groq key", "gsk_", alnum, 48, 0},
		{"xAI key", "xai-", alnum, 60, 0},
		{"Perplexity key", "pplx-", alnum, 40, 0},
		{"Replicate token", "r8_", alnum, 37, 40},
		{"NVIDIA key", "nvapi-", urlSafe, 60, 0},
		{"Pinecone key", "pcsk_", identifier, 50, 0},
		{"LangSmith key", "lsv2_pt_ lsv2_sk_", identifier, 32, 0},
		{"Tavily key", "tvly-", urlSafe, 28, 0},
		// Payments and shops.
		{"Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", alnum, 10, 0},
		{"webhook secret", "whsec_", base64Std, 24, 0},
		{"Square token", "sq0atp- sq0csp-", urlSafe, 22, 0},
		{"Square token", "EAAA", urlSafe, 60, 60},
		{"Shopify token", "shpat_ shpca_ shppa_ shpss_", hexDigits, 32, 32},
		{"Braintree token", "access_token$production$", alnum.with("$"), 49, 49},
		{"Flutterwave key", "FLWSECK- FLWSECK_TEST-", urlSafe, 12, 0},
		{"EasyPost key", "EZAK EZTK", alnum, 54, 54},
		{"Shippo token", "shippo_live_ shippo_test_", hexDigits, 40, 40},
		{"Duffel token", "duffel_live_ duffel_test_", base64Any, 43, 43},
		// Data and monitoring.
		{"Databricks token", "dapi", hexDigits, 32, 32},
		{"ClickHouse key", "4b1d", alnum, 38, 38},
		{"Supabase key", "sbp_ sb_secret_", urlSafe, 30, 0},
		{"PlanetScale token", "pscale_tkn_ pscale_pw_ pscale_oauth_", dotted, 32, 0},
		{"Prefect key", "pnu_", alnum, 36, 36},
		{"Grafana token", "glsa_ glc_ eyJrIjoi", base64Any, 32, 0},
		{"Sentry token", "sntrys_ sntryu_", base64Any, 60, 0},
		{"New Relic key", "NRAK- NRII-", urlSafe, 27, 32},
		{"Dynatrace token", "dt0c01.", dotted, 89, 89},
	}
}

func tokenKeywords() (keywords []keyword) {
	for _, format := range tokenFormats() {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			keywords = append(keywords, secretKeyword(prefix, func(w *walk, start, _ int) { w.token(&format, prefix, start) }))
		}
	}
	return keywords
}

func secretKeyword(text string, run func(w *walk, start, end int)) keyword {
	return keyword{text, check{forSecrets, run}}
}

func (w *walk) token(format *tokenFormat, prefix string, start int) {
	body, ok := w.skip(start, prefix)
	if !ok || !w.opensToken(start) {
		return
	}
	limit := longestSecret
	if format.max > 0 {
		limit = format.max + 2
	}
	end, length := w.tokenRun(body, format.body, limit)
	if next, _ := w.char(end); length < format.min || length > format.max && format.max > 0 || alnum.has(next) {
		return
	}
	// A short prefix also opens ordinary names.
	if chars := w.chars(body, end); blanked(chars) || wordy(chars) || bytes.HasSuffix(chars, []byte("EXAMPLE")) || len(prefix) == 3 && !random(chars) {
		w.secretEnd = max(w.secretEnd, end)
		return
	}
	if strings.HasSuffix(prefix, "/") { // of a URL, the host is no secret
		start = body
	}
	w.secret(start, end, format.kind)
}

// tokenRun is run, without the full stop of a sentence.
func (w *walk) tokenRun(at int, set *charset, limit int) (end, length int) {
	for end, length = w.run(at, set, limit); length > 0 && w.text[end-1] == '.'; length-- {
		end--
	}
	return end, length
}

// opensToken reports whether a token can start at an offset: not inside a
// word, another secret or a long run of base64.
func (w *walk) opensToken(at int) bool {
	switch before := w.before(at); {
	case at < w.secretEnd: // but it may tell what kind the last one is
		return len(w.Secrets) > 0 && w.Secrets[len(w.Secrets)-1].Start == at
	case alnum.has(before):
		return at >= 3 && w.text[at-3] == '%' // in a URL, as after %3D
	case base64Any.has(before) && before != '=' && at >= 64:
		_, length := w.run(at-64, base64Any, 64)
		return length < 64 || !random(w.text[at-64:at])
	}
	return true
}
