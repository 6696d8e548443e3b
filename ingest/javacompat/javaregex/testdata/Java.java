import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;

/**
 * With the argument "blocks" or "emoji", prints blocks.txt or emoji.txt. With the path of a file
 * of cases, prints that file with Java's results. A case is a pattern, a text with Java's escapes
 * and a result, separated by tabs.
 */
class Java {
  static final PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  public static void main(String[] args) throws IOException {
    switch (args[0]) {
      case "blocks" -> printBlocks();
      case "emoji" -> printEmojiProperties();
      default -> printCases(Path.of(args[0]));
    }
  }

  static void printBlocks() {
    for (int first = 0, codePoint = 1; codePoint <= 0x110000; codePoint++) {
      Character.UnicodeBlock block = Character.UnicodeBlock.of(first);
      if (codePoint == 0x110000 || Character.UnicodeBlock.of(codePoint) != block) {
        if (block != null) out.printf("%04X %04X %s\n", first, codePoint - 1, block);
        first = codePoint;
      }
    }
  }

  static void printEmojiProperties() {
    for (String name : List.of("EMOJI", "EMOJI_PRESENTATION", "EMOJI_MODIFIER",
        "EMOJI_MODIFIER_BASE", "EMOJI_COMPONENT", "EXTENDED_PICTOGRAPHIC")) {
      int[] codePoints = IntStream.rangeClosed(0, Character.MAX_CODE_POINT)
          .filter(codePoint -> codePoint < 0xD800 || codePoint > 0xDFFF).toArray();
      String text = new String(codePoints, 0, codePoints.length);
      Matcher run = Pattern.compile("\\p{Is" + name + "}+").matcher(text);
      while (run.find()) {
        out.printf("%04X %04X %s\n", text.codePointAt(run.start()), text.codePointBefore(run.end()), name);
      }
    }
  }

  static void printCases(Path path) throws IOException {
    for (String line : Files.readAllLines(path)) {
      String[] fields = line.split("\t", -1);
      out.println(fields[0] + "\t" + fields[1] + "\t" + formatMatchResult(fields[0], fields[1].translateEscapes()));
    }
  }

  /** Returns whether pattern matches all of text, followed by the byte offsets of each match. */
  static String formatMatchResult(String pattern, String text) {
    try {
      Matcher matcher = Pattern.compile(pattern).matcher(text);
      StringBuilder result = new StringBuilder("" + matcher.matches());
      matcher.reset();
      while (matcher.find()) {
        for (int group = 0; group <= matcher.groupCount(); group++) {
          result.append(group == 0 ? " [" : " ");
          result.append(toByteOffset(text, matcher.start(group)) + " " + toByteOffset(text, matcher.end(group)));
        }
        result.append("]");
      }
      return result.toString();
    } catch (PatternSyntaxException e) {
      return "error";
    }
  }

  static int toByteOffset(String text, int index) {
    return index < 0 ? -1 : text.substring(0, index).getBytes(StandardCharsets.UTF_8).length;
  }
}
