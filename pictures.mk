.PHONY: pictures

# Real pictures of spine demo, for the README and docs/cockpit.md. Needs tmux and Chromium.
pictures:
	go test -count=1 ./app/internal/e2e/cockpit -run TestDemo -pictures "$(CURDIR)/docs/images"
