package rtp_junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.jar.JarFile;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compiles and runs tests for rtp: a request is a line of words between tabs, and a reply a line of JSON. */
public final class Runner {
    private static final Pattern NUMBER =
            Pattern.compile("(?:[bs]ipush +|iconst_|// (?:int|long|float|double) )(-?\\d+(?:\\.\\d+)?(?:E-?\\d+)?)");

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = compiler.getStandardFileManager(null, Locale.ROOT, UTF_8);
    private final String classpath = System.getProperty("java.class.path");
    /** The entries of the classpath that hold the code under test. */
    private final List<URL> own = new ArrayList<>();
    private final Map<String, Set<String>> numbers = new HashMap<>();

    /** Takes the package of the tests. */
    public static void main(String[] arguments) throws Exception {
        PrintStream replies = System.out;
        BlockingQueue<String> requests = listen(new BufferedReader(new InputStreamReader(System.in, UTF_8)));
        System.setIn(new ByteArrayInputStream(new byte[0]));
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(System.out);
        Runner runner = new Runner(arguments[0]);
        while (true) {
            List<String> words = Arrays.asList(requests.take().split("\t"));
            Object reply = words.get(0).equals("compile")
                    ? runner.compile(words.get(1), words.subList(2, words.size()))
                    : runner.run(words.get(1), words.get(2), words.get(3));
            replies.println("\nrtp-junit " + json(reply));
            replies.flush();
        }
    }

    /** The input ends when rtp does, and then a test that hangs must not live on. */
    private static BlockingQueue<String> listen(BufferedReader input) {
        BlockingQueue<String> requests = new LinkedBlockingQueue<>();
        Thread listener = new Thread(() -> {
            try {
                input.lines().forEach(requests::add);
            } finally {
                Runtime.getRuntime().halt(0);
            }
        });
        listener.setDaemon(true);
        listener.start();
        return requests;
    }

    private Runner(String testPackage) throws IOException {
        List<String> entries = Arrays.asList(classpath.split(File.pathSeparator));
        // The first entry is this runner's.
        for (String entry : entries.subList(1, entries.size())) {
            File file = new File(entry);
            if (file.isDirectory() || holdsPackage(file, testPackage)) {
                own.add(file.toURI().toURL());
            }
        }
    }

    private static boolean holdsPackage(File file, String name) {
        String folder = name.isEmpty() ? "" : name.replace('.', '/') + "/";
        Pattern member = Pattern.compile(Pattern.quote(folder) + "[^/-]+\\.class");
        try (JarFile jar = new JarFile(file)) {
            return jar.stream().anyMatch(entry -> member.matcher(entry.getName()).matches());
        } catch (IOException notAJar) {
            return false;
        }
    }

    /** Each error's line in the first source, or 0, and its message. */
    private Object compile(String output, List<String> sources) {
        DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        List<String> options = List.of("-d", output, "-cp", classpath, "-proc:none", "-nowarn");
        compiler.getTask(new StringWriter(), files, found, options, null, files.getJavaFileObjectsFromStrings(sources)).call();
        List<Object> errors = new ArrayList<>();
        for (Diagnostic<? extends JavaFileObject> error : found.getDiagnostics()) {
            if (error.getKind() == Diagnostic.Kind.ERROR) {
                boolean first = error.getSource() != null && error.getSource().getName().equals(sources.get(0));
                errors.add(List.of(first ? Math.max(0, error.getLineNumber()) : 0, error.getMessage(Locale.ROOT)));
            }
        }
        return errors;
    }

    private Object run(String output, String className, String method) throws Exception {
        List<URL> places = new ArrayList<>(own);
        places.add(0, new File(output).toURI().toURL());
        Properties properties = (Properties) System.getProperties().clone();
        Probe.SEEN.clear();
        Agent.takeProbes();
        String outcome;
        try (URLClassLoader loader = new FreshLoader(places)) {
            Thread.currentThread().setContextClassLoader(loader);
            outcome = Framework.run(loader.loadClass(className), method);
        } catch (ClassNotFoundException | LinkageError | RuntimeException error) {
            return Map.of("unstarted", error.toString());
        } finally {
            Thread.currentThread().setContextClassLoader(Runner.class.getClassLoader());
            Thread.interrupted();
            System.setProperties(properties);
        }
        Map<String, List<Integer>> probes = Agent.takeProbes();
        probes.keySet().removeIf(name -> new File(output, name.replace('.', '/') + ".class").exists());
        Set<String> limits = new TreeSet<>();
        probes.keySet().forEach(name -> limits.addAll(numbers.computeIfAbsent(name, this::numbersIn)));
        return Map.of("outcome", outcome, "probes", probes, "numbers", limits, "seen", new ArrayList<>(Probe.SEEN));
    }

    private Set<String> numbersIn(String className) {
        StringWriter listing = new StringWriter();
        java.util.spi.ToolProvider.findFirst("javap").ifPresent(javap -> {
            PrintWriter out = new PrintWriter(listing);
            javap.run(out, out, "-c", "-p", "-cp", classpath, className);
        });
        Matcher found = NUMBER.matcher(listing.toString());
        return found.results().map(number -> number.group(1)).collect(Collectors.toSet());
    }

    /** Loads the code under test anew, so that no static field carries over. JaCoCo watches only such loaders. */
    private static final class FreshLoader extends URLClassLoader {
        FreshLoader(List<URL> places) {
            super(places.toArray(new URL[0]), Runner.class.getClassLoader());
        }

        @Override
        protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(name);
            if (loaded != null) {
                return loaded;
            }
            boolean isOwn = findResource(name.replace('.', '/') + ".class") != null;
            return isOwn ? findClass(name) : super.loadClass(name, resolve);
        }
    }

    private static String json(Object value) {
        if (value instanceof Map) {
            return ((Map<?, ?>) value).entrySet().stream()
                    .map(entry -> json(entry.getKey()) + ":" + json(entry.getValue()))
                    .collect(Collectors.joining(",", "{", "}"));
        } else if (value instanceof Collection) {
            return ((Collection<?>) value).stream().map(Runner::json).collect(Collectors.joining(",", "[", "]"));
        } else if (value instanceof Number) {
            return value.toString();
        }
        StringBuilder text = new StringBuilder("\"");
        for (char letter : value.toString().toCharArray()) {
            boolean plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
            text.append(plain ? String.valueOf(letter) : String.format("\\u%04x", (int) letter));
        }
        return text.append('"').toString();
    }
}
