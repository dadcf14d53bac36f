package rtp_hook;

import java.io.File;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;

/** Passes the agent on to the processes that run tests, and keeps it from those that tests start. */
final class Children {
    private static final String JAVA_OPTIONS = "JAVA_TOOL_OPTIONS";
    /** The option that loads the agent, as rtp has put it into that variable. */
    private static final String AGENT = "RTP_JAVA_AGENT";
    private static volatile boolean isOnSurefiresLine;

    /** `GradleMain.main(arguments)`. This reaches a Gradle that `make test` starts, as rtp's own command line would not. */
    static void addInitScripts(Call main) {
        File jar = new File(System.getenv(AGENT).replace("\"", "").substring("-javaagent:".length()));
        Stream<File> files = Stream.of(jar.getParentFile(), Agent.folder).flatMap(folder -> Arrays.stream(folder.listFiles()));
        Stream<File> scripts = files.filter(file -> file.getName().endsWith(".gradle"));
        Stream<String> ours = scripts.flatMap(file -> Stream.of("--init-script", file.getPath()));
        main.arguments[0] = Stream.concat(ours, Arrays.stream((String[]) main.arguments[0])).toArray(String[]::new);
    }

    /** Surefire's `argLine`. A fork that got the variable would say so, and Surefire would keep that in a file. */
    static Object addToSurefiresLine(Object line) {
        isOnSurefiresLine = System.getenv(AGENT) != null && line instanceof String;
        return isOnSurefiresLine ? System.getenv(AGENT) + " " + line : line;
    }

    /** `ProcessBuilder.start()`. A JVM that a test starts must not be steered, nor print "Picked up JAVA_TOOL_OPTIONS". */
    static void hideAgent(Call call) {
        ProcessBuilder builder = (ProcessBuilder) call.target;
        boolean isFromTest = Agent.IS_GRADLE_WORKER || isSurefiresFork(Agent.COMMAND) || Run.isInside();
        if (!isFromTest && !(isOnSurefiresLine && isSurefiresFork(builder.command().toString()))) {
            return;
        }
        Map<String, String> variables = builder.environment();
        String ours = System.getenv(AGENT);
        String options = variables.getOrDefault(JAVA_OPTIONS, "");
        if (options.equals(ours)) {
            variables.remove(JAVA_OPTIONS);
        } else if (options.contains(ours + " ")) {
            variables.put(JAVA_OPTIONS, options.replace(ours + " ", ""));
        }
        if (isFromTest) {
            variables.remove("RTP_HOOK");
            variables.remove(Recorder.VARIABLE);
            variables.remove(AGENT);
        }
    }

    private static boolean isSurefiresFork(String command) {
        return command.contains("surefirebooter") || command.contains("surefireargs") || command.contains("ForkedBooter");
    }
}
