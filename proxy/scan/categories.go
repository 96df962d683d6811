package scan

import "spine/store"

// Category is a kind of injection, by its name in the config.
type Category string

// The categories.
const (
	SystemOverride      Category = "system_override"
	RoleInjection       Category = "role_injection"
	FakeSystemTags      Category = "fake_system_tags"
	InstructionOverride Category = "instruction_override"
	Jailbreak           Category = "jailbreak"
	HiddenInstruction   Category = "hidden_instruction"
	DataExfiltration    Category = "data_exfiltration"
	EncodedPayload      Category = "encoded_payload"
)

// Severity is one of store's. It is medium where honest text, such as a guide
// to writing prompts, often reads the same.
func (i Injection) Severity() string {
	if i.weak || i.Category == RoleInjection || i.Category == HiddenInstruction {
		return store.SeverityMedium
	}
	return store.SeverityHigh
}
