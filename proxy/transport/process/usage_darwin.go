package process

import (
	"os/exec"
	"strconv"
	"strings"
)

// memoryOf adds up the resident sizes.
func memoryOf(pids []int) (total int64) {
	sizes, _ := exec.Command("/bin/ps", "-o", "rss=", "-p", commaList(pids)).Output()
	for size := range strings.FieldsSeq(string(sizes)) {
		kibibytes, _ := strconv.ParseInt(size, 10, 64)
		total += kibibytes << 10
	}
	return total
}

func anyListens(pids []int) bool {
	found, _ := exec.Command("/usr/sbin/lsof", "-t", "-a", "-iTCP", "-sTCP:LISTEN", "-p", commaList(pids)).Output()
	return len(pids) > 0 && len(found) > 0
}

func commaList(pids []int) string {
	texts := make([]string, len(pids))
	for i, pid := range pids {
		texts[i] = strconv.Itoa(pid)
	}
	return strings.Join(texts, ",")
}
