package logformat

import (
	"cmp"
	"iter"
)

// Log is the metadata of an access log. Consumers cache one parser per *Log, so use
// the same value for all lines of a log.
type Log struct {
	Site    string    // the default for lines without a host
	Hosts   []string  // aliases of the site, whose referrers are internal
	Formats []*Format // if empty, the formats are inferred
	// OrAnyFormat enables inference for a line that matches none of Formats.
	OrAnyFormat bool
	// SiteByHost maps a logged host to the site that replaces it in a Record. A key is a
	// lowercase name, "*." and a domain, or AnyHost.
	SiteByHost map[string]string

	inferred formatSet // shared by the log's parsers
}

// LogParser is a Parser for the lines of a Log.
type LogParser struct {
	primary, fallback *Parser
	sites             siteResolver
	lookahead         lookahead
}

// NewParser returns a parser for the lines of log.
func (log *Log) NewParser() *LogParser {
	p := &LogParser{primary: NewParser(log.Formats...), sites: newSiteResolver(log.SiteByHost)}
	if log.OrAnyFormat && len(log.Formats) > 0 {
		p.fallback = NewParser()
	}
	if inferring := p.getInferringParser(); inferring.formatSet != nil {
		inferring.formatSet, inferring.lookahead = &log.inferred, &p.lookahead
	}
	return p
}

func (p *LogParser) getInferringParser() *Parser { return cmp.Or(p.fallback, p.primary) }

// StartBatch announces the lines that the next calls of ParseMore will pass, so that a format is
// inferred from many of them. lines may be iterated during any of those calls; its keys are ignored.
func (p *LogParser) StartBatch(lines iter.Seq2[int64, []byte]) {
	p.lookahead.reset(lines)
	p.getInferringParser().inference.startBatch()
}

// ParseMore is Parser.ParseMore, with the fallback that Log.OrAnyFormat enables.
func (p *LogParser) ParseMore(line []byte, rec *Record) error {
	p.lookahead.parsedCount++
	err := p.primary.ParseMore(line, rec)
	if err != nil && p.fallback != nil && p.fallback.ParseMore(line, rec) == nil {
		err = nil
	}
	if err == nil {
		p.sites.resolveHost(rec)
	}
	return err
}

// Release invalidates the records parsed so far, as Parser.Release does.
func (p *LogParser) Release() {
	p.primary.Release()
	if p.fallback != nil {
		p.fallback.Release()
	}
}
