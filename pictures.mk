.PHONY: pictures

# Real pictures of spine demo, for the README, docs/cockpit.md and docs/web.md. Needs tmux and Chromium.
pictures:
	go test -count=1 ./app/internal/e2e/cockpit -run TestDemo -pictures "$(CURDIR)/docs/images"
	TEST_SCREENSHOTS="$(CURDIR)/docs/images" go test -count=1 -tags pictures ./app/internal/e2e/web -run TestPictures
