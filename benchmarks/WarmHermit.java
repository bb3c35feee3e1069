// Loads an ontology into one HermiT, and then asks it whether each of some expressions can have a member.
// The second file states them as SubClassOf(<urn:probe:N> EXPRESSION), and the third argument is the most CPU seconds
// for each. A line of output has true, false or timeout, and the CPU seconds. warm_hermit.py runs this.

import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.Timer;
import java.util.TimerTask;
import java.util.TreeMap;
import org.semanticweb.HermiT.Configuration;
import org.semanticweb.HermiT.Reasoner;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.model.*;
import org.semanticweb.owlapi.reasoner.ReasonerInterruptedException;

public class WarmHermit {
    static volatile long deadline = Long.MAX_VALUE;

    static OWLOntology read(String path) throws Exception {
        return OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(new File(path));
    }

    public static void main(String[] arguments) throws Exception {
        var probes = new TreeMap<Integer, OWLClassExpression>();
        for (OWLSubClassOfAxiom axiom : read(arguments[1]).getAxioms(AxiomType.SUBCLASS_OF)) {
            String iri = axiom.getSubClass().asOWLClass().getIRI().toString();
            probes.put(Integer.parseInt(iri.substring("urn:probe:".length())), axiom.getSuperClass());
        }
        var reasoner = new Reasoner(new Configuration(), read(arguments[0]));
        reasoner.isConsistent();
        var clock = ManagementFactory.getThreadMXBean();
        long thread = Thread.currentThread().getId();
        new Timer(true).schedule(new TimerTask() {
            public void run() {
                if (clock.getThreadCpuTime(thread) > deadline) reasoner.interrupt();
            }
        }, 0, 20);
        for (var probe : probes.values()) {
            long start = clock.getCurrentThreadCpuTime();
            deadline = start + (long) (1e9 * Double.parseDouble(arguments[2]));
            String answer;
            try {
                answer = String.valueOf(reasoner.isSatisfiable(probe));
            } catch (ReasonerInterruptedException stopped) {
                answer = "timeout";
            }
            deadline = Long.MAX_VALUE;
            System.out.println(answer + " " + (clock.getCurrentThreadCpuTime() - start) / 1e9);
        }
    }
}
