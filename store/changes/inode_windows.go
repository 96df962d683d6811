package changes

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// inodeOf is zero for all but the files that can be opened.
func inodeOf(path string, info fs.FileInfo) inode {
	if !info.Mode().IsRegular() {
		return inode{}
	}
	file, err := os.Open(path)
	if err != nil {
		return inode{}
	}
	defer file.Close()
	var found windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &found) != nil {
		return inode{}
	}
	return inode{Number: uint64(found.FileIndexHigh)<<32 | uint64(found.FileIndexLow), Links: uint64(found.NumberOfLinks)}
}
