package rtp_junit;

import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs one test with JUnit 5. Either this file or Four.java is compiled. */
final class Framework {
    /** "passed", "skipped", or the class of what made it fail. */
    static String run(Class<?> test, String method) {
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create().execute(request.selectors(DiscoverySelectors.selectMethod(test, method)).build(), listener);
        TestExecutionSummary summary = listener.getSummary();
        if (summary.getTotalFailureCount() > 0) {
            return summary.getFailures().get(0).getException().getClass().getName();
        }
        return summary.getTestsSucceededCount() == 0 ? "skipped" : "passed";
    }
}
