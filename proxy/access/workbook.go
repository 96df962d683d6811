package access

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"image"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// A tool that writes cells or notes calls itself destructive because it may
// replace some. The workbook shows whether this call does.

// maxWorkbookPart is the most of one part that is read. A larger one may hold anything.
const maxWorkbookPart = 8 << 20

// cellWrite is a call's sheet, and the cells that it fills.
type cellWrite struct {
	sheet string
	cells image.Rectangle
	note  bool
}

// fillsEmptyCells reports whether the call only writes where a workbook has nothing.
func (r *reader) fillsEmptyCells() bool {
	if len(r.targets) != 1 || !r.targets[0].Mode.IsRegular() || !call.Among(call.Lower(path.Ext(r.targets[0].Path)), " .xlsx .xlsm ") {
		return false
	}
	w, ok := r.cellWrite()
	if !ok {
		return false
	}
	book, err := zip.OpenReader(r.targets[0].Path)
	if err != nil {
		return false
	}
	defer book.Close()
	var workbook struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if decodePart(book, "xl/workbook.xml", &workbook) != nil {
		return false
	}
	for _, sheet := range workbook.Sheets {
		for _, part := range relatedParts(book, "xl/workbook.xml") {
			if sheet.Name == w.sheet && sheet.ID == part.ID {
				return w.isFree(book, part.Target)
			}
		}
	}
	return false
}

// cellWrite reads the arguments. One that it does not know could change their meaning.
func (r *reader) cellWrite() (w cellWrite, ok bool) {
	var corner, size image.Point
	w.note = call.AnyAmong(r.words, " note comment ")
	for key, value := range wire.Members(r.args) {
		switch {
		case call.Among(key, " sheet sheet_name sheetName ") && w.sheet == "":
			w.sheet = wire.Text(value)
		case call.Among(key, " at cell start_cell startCell ") && corner == image.Point{}:
			corner = cellAt(wire.Text(value))
		case call.Among(key, " rows data values ") && size.Y == 0:
			for row := range wire.Elements(value) {
				if !wire.IsArray(row) {
					return w, false
				}
				size = image.Pt(max(size.X, len(slices.Collect(wire.Elements(row)))), size.Y+1)
			}
		case w.note && call.Among(key, " text author "):
			size = image.Pt(1, 1)
		case r.role(wire.Quote(key)).kind != isPath:
			return w, false
		}
	}
	w.cells = image.Rectangle{Min: corner, Max: corner.Add(size)}
	return w, corner.X > 0 && !w.cells.Empty() && call.AnyAmong(r.words, " write set add ")
}

// cellAt reads a name such as B4. Anything else gives the zero Point.
func cellAt(name string) (p image.Point) {
	digits := strings.TrimLeft(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	row, err := strconv.ParseUint(digits, 10, 24)
	if err != nil || row == 0 || len(name)-len(digits) > 3 {
		return image.Point{}
	}
	for _, letter := range name[:len(name)-len(digits)] {
		p.X = p.X*26 + int(letter-'A') + 1
	}
	return image.Pt(p.X, int(row))
}

func (w cellWrite) isFree(book *zip.ReadCloser, sheetPart string) bool {
	type cell struct {
		Name    string `xml:"r,attr"`
		Ref     string `xml:"ref,attr"`
		Content string `xml:",innerxml"`
	}
	var part struct {
		Cells []cell `xml:"sheetData>row>c"`
		Notes []cell `xml:"commentList>comment"`
	}
	if !w.note && decodePart(book, sheetPart, &part) != nil {
		return false
	}
	for _, related := range relatedParts(book, sheetPart) {
		if w.note && strings.HasSuffix(related.Type, "/comments") && decodePart(book, related.Target, &part) != nil {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Concat(part.Cells, part.Notes), func(c cell) bool {
		at := cellAt(c.Name + c.Ref)
		return c.Content != "" && (at.X == 0 || at.In(w.cells))
	})
}

type relatedPart struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// relatedParts returns the parts that one refers to, with their full names.
func relatedParts(book *zip.ReadCloser, name string) []relatedPart {
	var list struct {
		Parts []relatedPart `xml:"Relationship"`
	}
	_ = decodePart(book, path.Join(path.Dir(name), "_rels", path.Base(name)+".rels"), &list) // most sheets have none
	for i, part := range list.Parts {
		if !path.IsAbs(part.Target) {
			part.Target = path.Join(path.Dir(name), part.Target)
		}
		list.Parts[i].Target = strings.TrimPrefix(part.Target, "/")
	}
	return list.Parts
}

func decodePart(book *zip.ReadCloser, name string, into any) error {
	part, err := book.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(xml.NewDecoder(io.LimitReader(part, maxWorkbookPart)).Decode(into), part.Close())
}
