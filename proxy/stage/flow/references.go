package flow

import (
	"strings"

	"spine/proxy/call"
)

// references are manuals and package indexes. They fetch nothing on request, and a stranger
// learns no more from an index's download counts than from which of their own links are followed.
const references = " docs.python.org developer.mozilla.org nodejs.org go.dev doc.rust-lang.org docs.rs en.cppreference.com docs.oracle.com" +
	" kotlinlang.org learn.microsoft.com developer.apple.com developer.android.com www.php.net docs.ruby-lang.org www.typescriptlang.org" +
	" react.dev nextjs.org vuejs.org angular.dev svelte.dev vite.dev tailwindcss.com playwright.dev guides.rubyonrails.org laravel.com" +
	" docs.djangoproject.com fastapi.tiangolo.com docs.pytest.org numpy.org pandas.pydata.org docs.pytorch.org docs.spring.io" +
	" www.postgresql.org www.sqlite.org dev.mysql.com git-scm.com man7.org docs.docker.com kubernetes.io docs.github.com docs.aws.amazon.com" +
	" pypi.org download.pytorch.org registry.npmjs.org www.npmjs.com crates.io rubygems.org repo1.maven.org "

// isReference reports whether d is a page of one of references, with no query.
func isReference(d call.Destination) bool {
	return call.Among(d.Name, references) && strings.HasPrefix(d.URL, d.Name) && !strings.Contains(d.URL, "?")
}
