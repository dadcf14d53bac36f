package rtp_hook;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.security.ProtectionDomain;
import java.util.Arrays;

/**
 * Wakes in every JVM of a test command, and routes a few methods of JUnit, Surefire and Gradle through rtp.
 *
 * <p>It names none of their classes in code. So it needs only a JDK to compile, fits any class loader and any version
 * that has those methods, and does nothing in a JVM that has none.
 */
public final class Agent implements ClassFileTransformer {
    /** The folder that is shared with rtp. */
    static File folder;

    static final String COMMAND = System.getProperty("sun.java.command", "");
    static final boolean IS_GRADLE_WORKER = COMMAND.contains("Gradle Test Executor");

    public static void premain(String arguments, Instrumentation instrumentation) {
        String path = System.getenv("RTP_HOOK");
        // Gradle's daemon runs no test, and serves other builds afterwards.
        if (folder != null || path == null || !new File(path).exists() || COMMAND.contains("GradleDaemon")) {
            return;
        }
        folder = new File(path);
        Reflection.instrumentation = instrumentation;
        instrumentation.addTransformer(new Agent());
        if (System.getProperty("maven.multiModuleProjectDirectory") != null) {
            Call.attempt(Agent::setMavensProperties);
        } else if (Recorder.TASK != null) {
            Call.attempt(() -> Recorder.start(instrumentation));
        }
    }

    private static void setMavensProperties() throws IOException {
        if (isPart()) {
            // A part of the suite may leave a module without tests, and cannot meet a coverage floor.
            System.setProperty("failIfNoTests", "false");
            System.setProperty("surefire.failIfNoSpecifiedTests", "false");
            System.setProperty("jacoco.haltOnFailure", "false");
        }
        File forks = new File(folder, "forks.txt");
        if (forks.exists()) {
            System.setProperty("forkCount", Files.readAllLines(forks.toPath()).get(0));
        }
    }

    /** Whether rtp may leave tests out. */
    static boolean isPart() {
        return new File(folder, "part.init.gradle").exists();
    }

    /** How the methods start that are routed, by name and descriptor. */
    private static String[] methodsOf(String type) {
        switch (type) {
            case "java/lang/ProcessBuilder":
                return new String[] {"start()"};
            case "org/gradle/launcher/GradleMain":
                return new String[] {"main("};
            case "org/gradle/api/internal/tasks/testing/worker/TestWorker":
                return new String[] {"processTestClass(", "processTestDefinition(", "stop()"};
            case "org/apache/maven/plugin/surefire/AbstractSurefireMojo":
                return Surefire.isRecorded() ? new String[] {"executeAfterPreconditionsChecked("} : null;
            case "org/apache/maven/plugin/surefire/booterclient/DefaultForkConfiguration":
                return new String[] {"interpolateArgLineWithPropertyExpressions()"};
            case "org/apache/maven/surefire/util/DefaultRunOrderCalculator":
            case "org/apache/maven/surefire/api/util/DefaultRunOrderCalculator":
                return new String[] {"orderTestClasses(Lorg/apache/maven/"};
            case "junit/framework/TestResult":
                return new String[] {"run(Ljunit/framework/TestCase;)"};
            case "org/junit/runners/ParentRunner":
            case "org/junit/internal/runners/JUnit38ClassRunner":
                return new String[] {"run(Lorg/junit/runner/notification/RunNotifier;)", "runLeaf("};
            case "org/junit/runner/notification/RunNotifier":
                return new String[] {
                    "fireTestStarted(", "fireTestFailure(", "fireTestAssumptionFailed(", "fireTestIgnored(", "fireTestFinished("
                };
            case "org/junit/platform/engine/ExecutionRequest":
                return new String[] {"getEngineExecutionListener()"};
            case "org/junit/platform/engine/support/hierarchical/NodeTestTask":
                return new String[] {"execute()"};
            case "org/junit/vintage/engine/VintageTestEngine":
                // Its tests are steered where JUnit 4 runs them.
                return null;
            default:
                return type.endsWith("Engine") ? new String[] {"execute(Lorg/junit/platform/engine/ExecutionRequest;)"} : null;
        }
    }

    /** The JVM loads a class as it was if this returns null or throws. */
    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        String[] methods = type == null ? null : methodsOf(type);
        try {
            return methods != null && Class.forName(Agent.class.getName(), false, loader) == Agent.class
                    ? new Patcher(bytes, type.replace('/', '.'), methods).rewritten()
                    : null;
        } catch (Exception doesNotFit) {
            return null;
        }
    }

    /** Every routed method calls this in place of its body. The first value is its `this`, or null. */
    public static Object around(Class<?> type, String method, Object[] values) throws Throwable {
        Call call = new Call(type, method, values[0], Arrays.copyOfRange(values, 1, values.length));
        switch (type.getName().substring(type.getName().lastIndexOf('.') + 1)) {
            case "ProcessBuilder":
                Call.attempt(() -> Children.hideAgent(call));
                Call.attempt(() -> Reads.note(((ProcessBuilder) call.target).command().get(0), Reads.PROGRAM));
                return call.proceed();
            case "GradleMain":
                Call.attempt(() -> Children.addInitScripts(call));
                return call.proceed();
            case "AbstractSurefireMojo":
                return Surefire.runTask(call);
            case "DefaultForkConfiguration":
                return Children.addToSurefiresLine(call.proceed());
            case "TestWorker":
                return Order.underGradle(call);
            case "DefaultRunOrderCalculator":
                Call.attempt(() -> Order.underSurefire(call));
                return call.proceed();
            case "TestResult":
                return Four.runCase(call);
            case "ParentRunner":
            case "JUnit38ClassRunner":
                return method.equals("run") ? Four.runClass(call) : Four.runLeaf(call);
            case "RunNotifier":
                Call.attempt(() -> Four.report(call));
                return call.proceed();
            case "ExecutionRequest":
                return Platform.listener(call);
            case "NodeTestTask":
                return Platform.runNode(call);
            default:
                return Platform.runEngine(call);
        }
    }
}
