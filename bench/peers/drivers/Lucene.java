// Builds and times Lucene on one thread, over 8-bit impacts in one segment, rows in file order.
// driver.go gives the protocol.
//   Lucene build INDEX BASE.csr
//   Lucene search INDEX QUERIES.csr
import static java.lang.foreign.ValueLayout.*;

import java.io.IOException;
import java.lang.foreign.*;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.*;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.*;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.search.similarities.Similarity;
import org.apache.lucene.store.*;

public class Lucene {
  record Csr(MemorySegment file, long rows, long entries) {
    static Csr open(String path) throws IOException {
      try (var channel = FileChannel.open(Path.of(path))) {
        var file = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.global());
        return new Csr(file, file.get(JAVA_LONG, 0), file.get(JAVA_LONG, 16));
      }
    }

    long start(long row) { return file.get(JAVA_LONG, 24 + 8 * row); }
    String term(long entry) { return Integer.toString(file.get(JAVA_INT, 32 + 8 * rows + 4 * entry)); }
    float weight(long entry) { return file.get(JAVA_FLOAT, 32 + 8 * rows + 4 * (entries + entry)); }
  }

  static final class RowTokens extends TokenStream {
    final CharTermAttribute term = addAttribute(CharTermAttribute.class);
    final TermFrequencyAttribute impact = addAttribute(TermFrequencyAttribute.class);
    final Csr base;
    float largest;
    long next, end;

    RowTokens(Csr base) {
      this.base = base;
      for (long e = 0; e < base.entries; e++) largest = Math.max(largest, base.weight(e));
    }

    @Override public boolean incrementToken() {
      if (next == end) return false;
      clearAttributes();
      term.append(base.term(next));
      impact.setTermFrequency(Math.max(1, Math.round(base.weight(next++) * 255 / largest)));
      return true;
    }
  }

  static final class InnerProduct extends Similarity {
    @Override public SimScorer scorer(float boost, CollectionStatistics c, TermStatistics... t) {
      return new SimScorer() {
        @Override public float score(float impact, long norm) { return boost * impact; }
      };
    }
  }

  static void build(Directory dir, Csr base) throws IOException {
    var config = new IndexWriterConfig().setRAMBufferSizeMB(1024).setMergePolicy(new LogDocMergePolicy());
    try (var writer = new IndexWriter(dir, config)) {
      var type = new FieldType();
      type.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
      type.setOmitNorms(true);
      var tokens = new RowTokens(base);
      var document = List.of(new Field("f", tokens, type));
      for (long row = 0; row < base.rows; row++) {
        tokens.next = base.start(row);
        tokens.end = base.start(row + 1);
        writer.addDocument(document);
      }
      writer.forceMerge(1);
    }
  }

  static void search(Directory dir, Csr file) throws IOException {
    var searcher = new IndexSearcher(DirectoryReader.open(dir));
    searcher.setSimilarity(new InnerProduct());
    searcher.setQueryCache(null);

    var queries = new ArrayList<Query>();
    for (long row = 0; row < file.rows; row++) {
      var query = new BooleanQuery.Builder();
      for (long e = file.start(row); e < file.start(row + 1); e++) {
        query.add(new BoostQuery(new TermQuery(new Term("f", file.term(e))), file.weight(e)), BooleanClause.Occur.SHOULD);
      }
      queries.add(query.build());
    }

    for (var requests = new Scanner(System.in); requests.hasNextLong(); ) {
      requests.nextLong(); // the effort: this search has none to set
      int k = requests.nextInt(), count = requests.nextInt();
      long limit = requests.nextLong(), spent = 0;
      var out = new StringBuilder();
      for (int q = 0; q < count && spent < limit; q++) {
        long start = System.nanoTime();
        var top = searcher.search(queries.get(q), new TopScoreDocCollectorManager(k, k));
        long nanos = System.nanoTime() - start;
        spent += nanos;
        out.append(nanos);
        for (var hit : top.scoreDocs) out.append(' ').append(hit.doc);
        out.append('\n');
      }
      System.out.println(out);
    }
  }

  public static void main(String[] args) throws IOException {
    var dir = new MMapDirectory(Path.of(args[1]));
    if (args[0].equals("build")) build(dir, Csr.open(args[2]));
    else search(dir, Csr.open(args[2]));
  }
}
