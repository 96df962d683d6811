package changes

import "io/fs"

func inodeOf(fs.FileInfo) inode { return inode{} }
