package access

import (
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/testdata/need"
)

func classed(rule *configs.Rule, name string, definition []byte) (call.Effect, string) {
	t := &call.Tool{Name: name, Definition: definition}
	Classify(t, rule)
	return t.Effect, t.Reason
}

func TestNames(t *testing.T) {
	for want, names := range map[call.Effect]string{
		call.Read: "list_issues getUserProfile API-retrieve-a-page brave_web_search slack_get_thread_replies read_query git_status git_diff_staged " +
			"get_workflow_run list_merge_requests merge_request_get get_push_rules fetch describe_table maps_directions HTTPGet list_deleted_items " +
			"show_commit list_files_and_folders",
		call.Write: "create_issue update_issue slack_post_message create_merge_request frobnicate bump_status query status_update list_update " +
			"get_or_create_user search_index_create git_checkout mark_as_read send_email 検索 " +
			"bulk_publish_draft_notes view_and_sign get_or_build manage_list enrol_to_list rebuild_search_index sort_list count_increment",
		call.Destructive: "merge_pull_request merge_merge_request push_files deleteUser DROP_TABLE write_file edit_file create_or_update_file " +
			"publish_package search_and_replace list_delete read_then_truncate git_reset execute_sql run_command move_file read_write_memory empty_list list_pop",
	} {
		for name := range strings.FieldsSeq(names) {
			if got, reason := classed(nil, name, []byte(`{}`)); got != want || reason == "" {
				t.Errorf("%s is %s (%s), want %s", name, got, reason, want)
			}
		}
	}
}

func TestRuleThenAnnotationsThenName(t *testing.T) {
	for _, test := range []struct {
		rule, name, hints string
		want              call.Effect
	}{
		{"read", "delete_all", `"destructiveHint":true`, call.Read},
		{"destructive", "list", `"readOnlyHint":true`, call.Destructive},
		{"", "delete_all", `"readOnlyHint":true,"destructiveHint":true`, call.Read},
		{"", "list_all", `"destructiveHint":true`, call.Destructive},
		{"", "delete_all", `"destructiveHint":false`, call.Write},
		{"", "list_all", `"destructiveHint":false`, call.Read},
		{"", "list_all", `"readOnlyHint":false`, call.Write},
		{"", "delete_all", `"readOnlyHint":false`, call.Destructive},
		{"", "delete_all", `"readOnlyHint":"true"`, call.Destructive},
	} {
		if got, reason := classed(&configs.Rule{Pattern: "*", Effect: test.rule}, test.name, []byte(`{"annotations":{`+test.hints+`}}`)); got != test.want {
			t.Errorf("%+v: got %s (%s)", test, got, reason)
		}
	}
}

// The servers that annotate nothing are classed by their names alone.
func TestSharedCatalogs(t *testing.T) {
	const writes = " create_repository create_issue create_pull_request fork_repository create_branch update_issue add_issue_comment" +
		" create_pull_request_review update_pull_request_branch create_merge_request slack_post_message slack_reply_to_thread slack_add_reaction "
	for _, tool := range need.Catalogs(t) {
		if !call.Among(tool.Server, " github gitlab slack google-maps brave-search ") {
			continue
		}
		want := call.Read
		if call.Among(tool.Name, writes) {
			want = call.Write
		} else if call.Among(tool.Name, " merge_pull_request push_files create_or_update_file ") {
			want = call.Destructive
		}
		if got, reason := classed(nil, tool.Name, tool.Definition); got != want {
			t.Errorf("%s: %s is %s (%s), want %s", tool.Server, tool.Name, got, reason, want)
		}
	}
}
