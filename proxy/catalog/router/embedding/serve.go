package embedding

import (
	"cmp"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"unicode"

	gomlx "github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/simplego"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/knights-analytics/hugot/backends"
	"github.com/knights-analytics/hugot/options"
	"github.com/knights-analytics/hugot/pipelines"
	"golang.org/x/text/unicode/norm"
)

// Time grows with the tokens of a text, and the opening says the most. Each
// run also pays for rearranging the weights, which a batch shares.
const (
	maxTokens = 32
	maxChars  = 300
	batchSize = 8
)

// Serve is the child process. It embeds what a Model sends on stdin with the
// model in a folder, until stdin ends.
func Serve(folder string) error {
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // the libraries print
	lowerPriority()
	debug.SetGCPercent(25) // the weights hold no pointers, so collecting is cheap
	pipeline, err := load(folder)
	for err == nil {
		var texts []string
		var vectors [][]float32
		err = requests.Decode(&texts)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			vectors, err = embed(pipeline, texts)
		}
		if err == nil {
			err = replies.Encode(vectors)
		}
	}
	return err
}

// load assembles hugot's pipeline from its parts. Its own loader would hold the
// weights once more while it reads them.
func load(folder string) (*pipelines.FeatureExtractionPipeline, error) {
	path, err := weights(folder)
	if err != nil {
		return nil, err
	}
	model := &backends.Model{Path: folder}
	model.OnnxBytes, err = os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The kernel for large matrices is the faster one even for a single text,
	// once its blocks are 16 rows high.
	gomlx.Register(simplego.BackendName, func(string) (gomlx.Backend, error) { return simplego.New("dotgeneral_large") })
	simplego.DotGeneralTargetBlockLog2Dim[dtypes.Float32] = 4
	settings := options.Defaults()
	settings.Backend = "GO"
	// A graph is compiled for each shape, so there are only a few.
	settings.GoMLXOptions.BatchBuckets = []int{1, 2, 4, batchSize}
	settings.GoMLXOptions.SequenceBuckets = []int{6, 8, 12, 16, 20, 24, 28, maxTokens}
	if err := errors.Join(backends.CreateModelBackend(model, settings), backends.LoadTokenizer(model, settings)); err != nil {
		return nil, err
	}
	pipeline, err := pipelines.NewFeatureExtractionPipeline(backends.PipelineConfig[*pipelines.FeatureExtractionPipeline]{}, settings, model)
	if err != nil {
		return nil, err
	}
	pipeline.Normalization = true
	model.Tokenizer.GoTokenizer.Tokenizer.WithPadding(nil)
	model.Tokenizer.GoTokenizer.Tokenizer.WithTruncation(nil)
	// The backend has its own copy of the weights by now.
	for _, tensor := range model.GoMLXModel.OnnxModel.Proto.Graph.Initializer {
		if len(tensor.Dims) > 1 && len(tensor.RawData) > 1<<16 {
			tensor.RawData = nil
		}
	}
	debug.FreeOSMemory()
	return pipeline, nil
}

// embed runs texts of similar length together, so that little is padding.
func embed(pipeline *pipelines.FeatureExtractionPipeline, texts []string) ([][]float32, error) {
	inputs, order := make([]backends.TokenizedInput, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		inputs[i], order[i] = tokenize(pipeline.Model.Tokenizer, text), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(len(inputs[a].TokenIDs), len(inputs[b].TokenIDs)) })
	vectors := make([][]float32, len(texts))
	for group := range slices.Chunk(order, batchSize) {
		batch := backends.NewBatch(len(group))
		for _, i := range group {
			batch.Input, batch.MaxSequenceLength = append(batch.Input, inputs[i]), len(inputs[i].TokenIDs)
		}
		if err := backends.CreateInputTensors(batch, pipeline.Model, pipeline.Runtime); err != nil {
			return nil, err
		}
		if err := pipeline.Forward(batch); err != nil {
			return nil, err
		}
		output, err := pipeline.Postprocess(batch)
		err = errors.Join(err, batch.Destroy())
		if err != nil {
			return nil, err
		}
		for at, i := range group {
			vectors[i] = output.Embeddings[at]
		}
	}
	return vectors, nil
}

// tokenize gives at most maxTokens, the last of which still ends the text.
func tokenize(tokenizer *backends.Tokenizer, text string) backends.TokenizedInput {
	batch := backends.NewBatch(1)
	backends.TokenizeInputs(batch, tokenizer, []string{normalize(text)})
	input := batch.Input[0]
	if ids := input.TokenIDs; len(ids) > maxTokens {
		input.TokenIDs, input.MaxAttentionIndex = append(ids[:maxTokens-1], ids[len(ids)-1]), maxTokens-1
	}
	return input
}

// normalize leaves the tokenizer nothing to change: it panics where a small
// letter is longer than its capital, and knows no word with an accent.
func normalize(text string) string {
	text = strings.Map(func(char rune) rune {
		switch {
		case '\u0300' <= char && char <= '\u036f':
			return -1
		case char < unicode.MaxASCII && unicode.IsPrint(char), unicode.In(char, unicode.Letter, unicode.Number, unicode.Mark):
			return unicode.ToLower(char)
		}
		return ' '
	}, norm.NFKD.String(text))
	chars := []rune(norm.NFC.String(strings.Join(strings.Fields(text), " ")))
	return cmp.Or(string(chars[:min(len(chars), maxChars)]), ".")
}
