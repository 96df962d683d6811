package configs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// DefaultKeys maps each action of the cockpit to its keys, as [ui.keys] writes them.
func DefaultKeys() map[string]string {
	return map[string]string{
		"up": "up k", "down": "down j", "page_up": "pgup ctrl+b", "page_down": "pgdown ctrl+f",
		"top": "g home", "bottom": "G end", "open": "enter", "back": "esc",
		"next_screen": "tab", "previous_screen": "shift+tab",
		"overview": "1", "calls": "2", "approvals": "3", "security": "4", "servers": "5", "budget": "6", "config": "7", "changes": "8",
		"filter": "/", "copy": "y", "help": "?", "quit": "q", "pause": "p", "start_proxy": "S",
		"approve": "a", "deny": "d", "deny_with_reason": "D", "allow_session": "s", "allow_always": "w", "clear_caution": "c",
		"allow_folder": "f", "allow_server": "o", "revoke": "x",
		"accept": "A", "verify": "v", "flow": "F", "restart": "r", "stderr": "l", "deny_tool": "x", "hold_tool": "h", "period": "t", "cut_tokens": "x",
		"edit": "i", "external_editor": "e", "save": "ctrl+s", "discard": "u", "undo": "u", "show_change": "C",
		"palette": ":", "project": "P", "why": "E", "run_again": "R", "edit_arguments": "e",
		"add_server": "n", "remove_server": "X", "switch_server": "space", "login": "L", "sandbox": "b",
	}
}

// Bindings returns the keys of each action. A key that [ui.keys] gives to one
// action is taken from the action that has it by default.
func (ui UI) Bindings() map[string][]string {
	taken := strings.Fields(strings.Join(slices.Collect(maps.Values(ui.Keys)), " "))
	bindings := map[string][]string{}
	for action, keys := range DefaultKeys() {
		bindings[action] = slices.DeleteFunc(strings.Fields(keys), func(key string) bool { return slices.Contains(taken, key) })
	}
	for action, keys := range ui.Keys {
		bindings[action] = strings.Fields(keys)
	}
	return bindings
}

// checkKeys says what is wrong with the keys that [ui.keys] gives to a known action.
func (ui UI) checkKeys(action string) error {
	for key := range strings.FieldsSeq(ui.Keys[action]) {
		if key == "ctrl+c" {
			return fmt.Errorf("%s always quits", key)
		}
		if !isKey(key) {
			return fmt.Errorf("%q is not a key: write a character, or a name such as enter, f5 or ctrl+x", key)
		}
		for _, other := range slices.Sorted(maps.Keys(ui.Keys)) {
			if other != action && slices.Contains(strings.Fields(ui.Keys[other]), key) {
				return fmt.Errorf("%q is also the key of %s", key, other)
			}
		}
	}
	return nil
}

func isKey(key string) bool {
	for _, modifier := range []string{"ctrl+", "alt+", "shift+"} {
		key = strings.TrimPrefix(key, modifier)
	}
	const names = "up down left right pgup pgdown home end enter esc tab space backspace delete insert " +
		"f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"
	return utf8.RuneCountInString(key) == 1 || slices.Contains(strings.Fields(names), key)
}
